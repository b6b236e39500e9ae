# As default.yaml, for the left LEAP Hand and the operator's left hand.
# To change it, copy this file and pass it as --teleop.

wrist:
  device: null     # keyboard, spacemouse or joy; null is the keyboard in the twin, else a SpaceMouse
  # Places in the axes of sensor_msgs/Joy. x is forward, y left and z up; `grip` may be added.
  spacemouse_axes: {x: 0, y: 1, z: 2, roll: 3, pitch: 4, yaw: 5}
  joy_axes: {x: 1, y: 0, z: 4, yaw: 3}  # a gamepad's sticks; its triggers do not rest at zero
  inverted: []
  dead_zone: 0.1
  clutch_button: 0
  speed: 0.15      # m/s at full deflection
  turn_speed: 0.6  # rad/s
  # The way you face, in rad from the robot's x axis. Facing the robot is 3.1416. null is 0 on a real
  # robot, and 3.1416 in the twin, whose camera faces the robot.
  heading: null

fingers:
  camera: null     # one that sees your hand, not mirrored: /dev/v4l/by-id/...
  model: null      # MediaPipe's hand_landmarker.task; null looks in ~/.cache/skillweave
  operator_hand: left
  # Each joint's angle when your hand is flat, and when it is a fist. Without `fist`, it moves by
  # `gain` times your own angle. A joint that is left out stays at home. MediaPipe sees a
  # finger's last joint poorly, so that one follows the joint before it.
  joints:
    if_mcp: {follows: index_mcp, flat: 0, fist: 1.6}
    if_rot: {follows: index_spread, flat: 0}
    if_pip: {follows: index_pip, flat: 0, fist: 1.4}
    if_dip: {follows: index_pip, flat: 0, fist: 0.9}
    mf_mcp: {follows: middle_mcp, flat: 0, fist: 1.6}
    mf_rot: {follows: middle_spread, flat: 0}
    mf_pip: {follows: middle_pip, flat: 0, fist: 1.4}
    mf_dip: {follows: middle_pip, flat: 0, fist: 0.9}
    rf_mcp: {follows: ring_mcp, flat: 0, fist: 1.6}
    rf_rot: {follows: ring_spread, flat: 0}
    rf_pip: {follows: ring_pip, flat: 0, fist: 1.4}
    rf_dip: {follows: ring_pip, flat: 0, fist: 0.9}
    th_cmc: {follows: thumb_opposition, flat: -0.3, fist: -1.9}
    th_axl: {follows: thumb_opposition, flat: 0, fist: -0.3}
    th_mcp: {follows: thumb_reach, flat: -0.2}
    th_ipl: {follows: thumb_ip, flat: 0.1}
  # Without a tracked hand, `grip` moves the fingers between home and this pinch.
  grip: {if_mcp: 1.4, if_pip: 0.5, if_dip: 0.25, th_cmc: -1.5, th_mcp: -0.05, th_ipl: 0.65}

# For the console and the terminal. Add whatever your foot pedal sends, as in [space, b].
keys:
  take: space      # start, then save
  discard: d
  redo: r
  undo: u
  next: n
  enable: e
  clutch: c
  calibrate: h
  takeover: t      # pause a running task, then resume it
  stop: escape
# For the console: less, and more.
jog_keys:
  x: [arrowdown, arrowup]
  y: [arrowright, arrowleft]
  z: [s, w]
  roll: [j, l]
  pitch: [k, i]
  yaw: [p, o]
  grip: [f, g]
