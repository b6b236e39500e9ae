# Push a T-shaped block onto its outline.
name: pusht
robot: robot.yaml
environment: pusht_env:PushT

subtasks:
  - name: push
    modality: teleop
    object: block
    time_limit_s: 31
    monitors: [pusht_env:never]
    recovery: {enabled: false}
