# The Adroit hand on a forearm that slides and turns. Ranges are those of the servos' targets, which
# for the forearm lie beyond its stops. The benchmark limits no speeds.
name: adroit
# A tick is one of the environment's 10 ms steps. The three parts of a demonstration last under a
# second each, which is less than a hand-off takes, so SkillWeave's clock runs at 0.3 of the speed.
rate_hz: 30
cameras: {front: /front/image_raw, side: /side/image_raw}
arm:
  max_speed: 10
  max_acceleration: 200
  home: [0, 0, 0, 0]
  joints:
    - {name: ARTz, type: prismatic, range: [-0.75, 1.25]}
    - {name: ARRx, range: [-1.875, 1.875]}
    - {name: ARRy, range: [-1.875, 1.875]}
    - {name: ARRz, range: [-2.5, 5]}
hand:
  max_speed: 25
  max_acceleration: 1000
  home: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
  joints:
    - {name: WRJ1, range: [-0.524, 0.175]}
    - {name: WRJ0, range: [-0.79, 0.61]}
    - {name: FFJ3, range: [-0.44, 0.44]}
    - {name: FFJ2, range: [0, 1.6]}
    - {name: FFJ1, range: [0, 1.6]}
    - {name: FFJ0, range: [0, 1.6]}
    - {name: MFJ3, range: [-0.44, 0.44]}
    - {name: MFJ2, range: [0, 1.6]}
    - {name: MFJ1, range: [0, 1.6]}
    - {name: MFJ0, range: [0, 1.6]}
    - {name: RFJ3, range: [-0.44, 0.44]}
    - {name: RFJ2, range: [0, 1.6]}
    - {name: RFJ1, range: [0, 1.6]}
    - {name: RFJ0, range: [0, 1.6]}
    - {name: LFJ4, range: [0, 0.7]}
    - {name: LFJ3, range: [-0.44, 0.44]}
    - {name: LFJ2, range: [0, 1.6]}
    - {name: LFJ1, range: [0, 1.6]}
    - {name: LFJ0, range: [0, 1.6]}
    - {name: THJ4, range: [-1, 1]}
    - {name: THJ3, range: [0, 1.3]}
    - {name: THJ2, range: [-0.26, 0.26]}
    - {name: THJ1, range: [-0.52, 0.52]}
    - {name: THJ0, range: [-1.571, 0]}
