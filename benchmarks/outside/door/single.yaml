# Open the door with one skill, learnt from the uncut demonstrations.
name: door_single
robot: robot.yaml
environment: door_env:Door

subtasks:
  - name: open
    modality: teleop
    object: handle
    recovery: {enabled: false}
