# Reach for the handle, turn it, and pull the door open: a skill for each.
name: door
robot: robot.yaml
environment: door_env:Door

subtasks:
  - name: reach
    modality: teleop
    object: handle
    recovery: {enabled: false}

  - name: unlatch
    modality: teleop
    object: handle
    recovery: {enabled: false}

  - name: pull
    modality: teleop
    object: handle
    recovery: {enabled: false}
