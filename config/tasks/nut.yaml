# Reach for a nut, unscrew it with the fingers, and drop it in a container.
name: nut
robot: xarm7_leap
scene: nut

subtasks:
  - name: reach
    modality: teleop
    object: nut
    vision: mask
    time_limit_s: 10
    steering: {candidates: 16, neighbours: 5, horizon_s: 2.5}

  - name: unscrew
    modality: kinesthetic
    object: nut
    vision: mask
    time_limit_s: 40
    steering: {candidates: 16, neighbours: 5, horizon_s: 2.5}

  - name: place
    modality: teleop
    object: container
    vision: mask
    time_limit_s: 12
