# Two sliding joints, with no hand and no kinematics. Metres and seconds.
name: gantry
rate_hz: 10
cameras: {top: /top/image_raw}
arm:
  max_speed: 0.5
  max_acceleration: 10
  home: [0.15, 0.15]
  joints:
    - {name: x, type: prismatic, range: [0, 0.3]}
    - {name: y, type: prismatic, range: [0, 0.3]}
