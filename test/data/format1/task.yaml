# With all beside it, this is what release 0.1 stored. Never change these files.
name: stored
robot: robot.yaml
subtasks:
  - name: wave
    modality: teleop
    object: cup
    prompt: red cup
    vision: mask
    time_limit_s: 5
    steering: {enabled: true, rule: finish, objects: true, terminal_s: 0.6, candidates: 8, neighbours: 1, quantile: 0.8, horizon_s: 2}
    recovery: {enabled: true, stall_s: 2, lost_s: 2, far: 3, retries: 1, rewind_s: 1}
