# Hold a kettle under a tap, open its lid with the thumb, and put it down.
name: kettle
robot: xarm7_leap
scene: kettle

subtasks:
  - name: position
    modality: teleop
    object: kettle
    vision: mask
    time_limit_s: 15
    steering: {candidates: 16, neighbours: 5, horizon_s: 2.5}

  - name: open_lid
    modality: kinesthetic
    object: kettle
    vision: mask
    time_limit_s: 10
    steering: {candidates: 16, neighbours: 5, horizon_s: 2.5}

  - name: place
    modality: teleop
    object: kettle
    vision: mask
    time_limit_s: 12
