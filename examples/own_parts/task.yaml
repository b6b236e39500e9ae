# A scene, a policy, monitors and a hand-off of your own. None needs training, so run it at once:
#   skillweave eval examples/own_parts/task.yaml
name: search
robot: xarm7_leap
scene: search:BallScene

subtasks:
  - name: find
    modality: teleop
    vision: raw
    policy: {use: search:TurnBase, settings: {to: -1.2}}
    monitors: search:sees_red
    steering: {rule: search:AtOnce}

  - name: go_home
    modality: teleop
    vision: raw
    policy: {use: search:TurnBase, settings: {to: 0}}
    monitors: {use: search:BaseAt, settings: {angle: 0}}
