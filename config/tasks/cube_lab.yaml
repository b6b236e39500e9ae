# The cube task in the lab world: pick up the cube, and turn it in the hand until red is forward.
name: cube_lab
robot: xarm7_leap
scene: cube_lab
preset: crops

subtasks:
  - name: grasp
    modality: teleop
    object: cube
    vision: mask
    time_limit_s: 30
    steering: {candidates: 16, neighbours: 5, horizon_s: 2.5}

  - name: rotate
    modality: kinesthetic
    object: cube
    vision: mask
    time_limit_s: 60
