# The nut task in the lab world: a steel nut on a steel bolt, an imperfect robot and untidy people.
name: nut_lab
robot: xarm7_leap
scene: nut_lab
preset: crops

subtasks:
  - name: reach
    modality: teleop
    object: nut
    vision: mask
    time_limit_s: 15
    steering: {candidates: 16, neighbours: 5, horizon_s: 2.5}

  - name: unscrew
    modality: kinesthetic
    object: nut
    vision: mask
    time_limit_s: 70
    steering: {candidates: 16, neighbours: 5, horizon_s: 2.5}

  - name: place
    modality: teleop
    object: container
    vision: mask
    time_limit_s: 20
