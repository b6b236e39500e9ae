# UFACTORY xArm7 with a left LEAP Hand v1. It differs from xarm7_leap.yaml in the hand alone.
# The motors turn as in the right hand, so three kinds of joint have the opposite sense: *_rot
# swings a finger towards the thumb, and th_cmc and th_axl close towards negative angles.
name: xarm7_leap_left
rate_hz: 30
base_link: link_base

cameras:
  external: /camera/external/image_raw
  wrist: /camera/wrist/image_raw

topics:
  joint_states: /joint_states
  joint_commands: /joint_commands
  joint_targets: /joint_targets
  tool_pose: /tool_pose

# The flange and the fingertips stay in this box, given in the base frame. The table is at z = 0.
workspace:
  lower: [0.1, -0.55, 0.015]
  upper: [0.8, 0.55, 0.75]
# Of the flange. The controller itself stops the arm with an error at about 1 m/s.
max_tool_speed: 0.8

arm:
  max_speed: 1.5
  max_acceleration: 10
  axis: [0, 0, 1]
  home: [0, -0.247, 0, 0.909, 0, 1.156, 0]
  joints:
    - {name: joint1, link: link1, parent: link_base, offset: [0, 0, 0.267], quat: [1, 0, 0, 0], range: [-6.28318, 6.28318]}
    - {name: joint2, link: link2, parent: link1, offset: [0, 0, 0], quat: [1, -1, 0, 0], range: [-2.042, 2.024]}
    - {name: joint3, link: link3, parent: link2, offset: [0, -0.293, 0], quat: [1, 1, 0, 0], range: [-6.28318, 6.28318]}
    - {name: joint4, link: link4, parent: link3, offset: [0.0525, 0, 0], quat: [1, 1, 0, 0], range: [-0.104, 3.926]}
    - {name: joint5, link: link5, parent: link4, offset: [0.0775, -0.3425, 0], quat: [1, 1, 0, 0], range: [-6.28318, 6.28318]}
    - {name: joint6, link: link6, parent: link5, offset: [0, 0, 0], quat: [1, 1, 0, 0], range: [-1.692, 3.141]}
    - {name: joint7, link: link7, parent: link6, offset: [0.076, 0.097, 0], quat: [1, -1, 0, 0], range: [-6.28318, 6.28318]}

hand:
  # This depends on your adapter: measure it. Here the flange holds the back of the hand.
  mount: {link: palm, parent: link7, offset: [0.045, 0.03, 0.03], quat: [0, 1, 0, 0]}
  max_speed: 5
  max_acceleration: 150
  axis: [0, 0, -1]
  home: [0.3, 0, 0.3, 0.2, 0.3, 0, 0.3, 0.2, 0.3, 0, 0.3, 0.2, -0.7, 0, 0, 0.2]
  joints:
    - {name: if_mcp, link: if_bs, parent: palm, offset: [-0.007, 0.0078, -0.0187], quat: [1, 1, 1, -1], range: [-0.314, 2.23]}
    - {name: if_rot, link: if_px, parent: if_bs, offset: [-0.0122, 0.0381, 0.0145], quat: [1, -1, -1, 1], range: [-1.047, 1.047]}
    - {name: if_pip, link: if_md, parent: if_px, offset: [0.015, 0.0143, -0.013], quat: [1, 1, -1, 1], range: [-0.506, 1.885]}
    - {name: if_dip, link: if_ds, parent: if_md, offset: [0, -0.0361, 0.0002], quat: [1, 0, 0, 0], range: [-0.366, 2.042]}
    - {name: mf_mcp, link: mf_bs, parent: palm, offset: [-0.007, 0.0532, -0.0187], quat: [1, 1, 1, -1], range: [-0.314, 2.23]}
    - {name: mf_rot, link: mf_px, parent: mf_bs, offset: [-0.0122, 0.0381, 0.0145], quat: [1, -1, -1, 1], range: [-1.047, 1.047]}
    - {name: mf_pip, link: mf_md, parent: mf_px, offset: [0.015, 0.0143, -0.013], quat: [1, 1, -1, 1], range: [-0.506, 1.885]}
    - {name: mf_dip, link: mf_ds, parent: mf_md, offset: [0, -0.0361, 0.0002], quat: [1, 0, 0, 0], range: [-0.366, 2.042]}
    - {name: rf_mcp, link: rf_bs, parent: palm, offset: [-0.007, 0.0986, -0.0187], quat: [1, 1, 1, -1], range: [-0.314, 2.23]}
    - {name: rf_rot, link: rf_px, parent: rf_bs, offset: [-0.0122, 0.0381, 0.0145], quat: [1, -1, -1, 1], range: [-1.047, 1.047]}
    - {name: rf_pip, link: rf_md, parent: rf_px, offset: [0.015, 0.0143, -0.013], quat: [1, 1, -1, 1], range: [-0.506, 1.885]}
    - {name: rf_dip, link: rf_ds, parent: rf_md, offset: [0, -0.03609, 0.0002], quat: [1, 0, 0, 0], range: [-0.366, 2.042]}
    - {name: th_cmc, link: th_mp, parent: palm, offset: [-0.0693, 0.0035, -0.0216], quat: [1, 0, 1, 0], range: [-2.094, 0.349]}
    - {name: th_axl, link: th_bs, parent: th_mp, offset: [0, -0.0143, -0.013], quat: [1, -1, -1, -1], range: [-2.094, 0.349]}
    - {name: th_mcp, link: th_px, parent: th_bs, offset: [0, 0.0145, -0.017], quat: [1, -1, 0, 0], range: [-0.47, 1.9]}
    - {name: th_ipl, link: th_ds, parent: th_px, offset: [0, 0.0466, 0.0002], quat: [0, 0, 0, 1], range: [-1.34, 1.88]}
  # squeeze: the joints that close a finger, and how far their goals go on after a closing push in
  # compliant mode. Against an object, that is the grip force.
  fingers:
    - {name: index, link: if_ds, tip: [0, -0.0495, 0.0145], squeeze: {if_mcp: 0.14, if_pip: 0.07, if_dip: 0.04}}
    - {name: middle, link: mf_ds, tip: [0, -0.0495, 0.0145], squeeze: {mf_mcp: 0.14, mf_pip: 0.07, mf_dip: 0.04}}
    - {name: ring, link: rf_ds, tip: [0, -0.0495, 0.0145], squeeze: {rf_mcp: 0.14, rf_pip: 0.07, rf_dip: 0.04}}
    - {name: thumb, link: th_ds, tip: [0, -0.062, -0.0145], squeeze: {th_mcp: 0.14, th_ipl: 0.08}}
