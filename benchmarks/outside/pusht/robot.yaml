# Push-T's round pusher, which slides in the plane. The benchmark limits only its range.
name: pusher
rate_hz: 10
cameras: {top: /top/image_raw}
arm:
  max_speed: 10
  max_acceleration: 200
  home: [0.256, 0.4]
  joints:
    - {name: x, type: prismatic, range: [0, 0.512]}
    - {name: y, type: prismatic, range: [0, 0.512]}
