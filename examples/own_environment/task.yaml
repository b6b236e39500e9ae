# Move to the point halfway between two markers.
name: between
robot: robot.yaml
environment: markers:MarkerEnv
subtasks:
  - {name: centre, modality: teleop, object: [red, green], time_limit_s: 6}
