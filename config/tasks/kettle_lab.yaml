# The kettle task in the lab: the tap stands anywhere, and the thumb has to find a small button.
name: kettle_lab
robot: xarm7_leap
scene: kettle_lab
preset: crops

subtasks:
  - name: position
    modality: teleop
    objects: [kettle, tap]
    vision: mask
    time_limit_s: 25
    steering: {candidates: 16, neighbours: 5, horizon_s: 2.5}

  - name: open_lid
    modality: kinesthetic
    objects: [kettle, button]
    vision: mask
    time_limit_s: 20
    steering: {candidates: 16, neighbours: 5, horizon_s: 2.5}

  - name: place
    modality: teleop
    object: kettle
    vision: mask
    time_limit_s: 20
