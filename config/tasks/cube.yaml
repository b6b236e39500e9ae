# Pick up a cube, turn the hand palm up, and rotate the cube with the fingers.
name: cube
robot: xarm7_leap
scene: cube

subtasks:
  - name: grasp
    modality: teleop
    object: cube
    vision: mask
    time_limit_s: 20
    steering: {candidates: 16, neighbours: 5, horizon_s: 2.5}

  - name: rotate
    modality: kinesthetic
    object: cube
    vision: mask
    time_limit_s: 25
