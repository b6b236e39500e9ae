# How the robot is connected. Copy this file, fill it in, and pass it as --hardware.
# No address or port has a default. To name a driver of your own, see docs/hardware.md.

# A share of the robot file's speed limits. Raise it once the first runs have gone well.
speed_scale: 0.25

arm:
  driver: sdk      # or xarm_ros2, if you run that with report_type:=dev
  address: null    # the control box's IPv4 address; optional for xarm_ros2
  # Weigh your hand with its adapter and cables: teach mode drifts if this is wrong.
  payload_kg: 0.746
  payload_centre: [0.025, 0, 0.05]  # metres, in the flange frame
  collision_sensitivity: 3  # from 1, the least, to 5; 0 switches collision detection off

# Leave this out if the robot has no hand.
hand:
  port: null       # /dev/serial/by-id/...
  # The motor of each hand joint, in the robot file's order. A finger's first two are swapped.
  motor_ids: [1, 0, 2, 3, 5, 4, 6, 7, 9, 8, 10, 11, 12, 13, 14, 15]
  # The makers allow these joints more than the robot file does, so a limp thumb may rest there.
  # For the left hand, give th_axl [-2.443, 0.47].
  travel: {th_axl: [-0.47, 2.443], th_mcp: [-1.2, 1.9]}

# Leave out a camera whose own driver publishes the robot file's topic.
cameras: {}
#  external: {device: /dev/v4l/by-id/..., width: 640, height: 480}
#  wrist: {device: /dev/v4l/by-id/..., exposure_ms: 15, white_balance_k: 4600, focus: 30}

# Joint vectors for `skillweave robot move NAME`, besides the robot file's `home`.
poses: {}
