# A made-up arm of six joints, with a gripper on one Dynamixel motor, and one camera.
name: six_joints
rate_hz: 30
base_link: base
cameras: {front: /front/image_raw}
topics:
  joint_states: /joint_states
  joint_commands: /joint_commands
  joint_targets: /joint_targets
  tool_pose: /tool_pose
workspace: {lower: [-1, -1, -1], upper: [1, 1, 1.5]}
arm:
  max_speed: 1
  max_acceleration: 8
  axis: [0, 0, 1]
  home: [0, -0.3, -0.6, 0, 0.5, 0]
  joints:
    - {name: j1, link: l1, parent: base, offset: [0, 0, 0.25], quat: [1, 0, 0, 0], range: [-3, 3]}
    - {name: j2, link: l2, parent: l1, offset: [0, 0, 0], quat: [1, -1, 0, 0], range: [-2, 2]}
    - {name: j3, link: l3, parent: l2, offset: [0.05, -0.3, 0], quat: [1, 0, 0, 0], range: [-3, 0.1]}
    - {name: j4, link: l4, parent: l3, offset: [0.08, 0.3, 0], quat: [1, -1, 0, 0], range: [-3, 3]}
    - {name: j5, link: l5, parent: l4, offset: [0, 0, 0], quat: [1, 1, 0, 0], range: [-1.5, 3]}
    - {name: j6, link: l6, parent: l5, offset: [0.08, 0.1, 0], quat: [1, -1, 0, 0], range: [-3, 3]}
hand:
  mount: {link: gripper, parent: l6, offset: [0, 0, 0.05], quat: [1, 0, 0, 0]}
  max_speed: 3
  max_acceleration: 50
  axis: [0, 1, 0]
  home: [0.2]
  joints:
    - {name: grip, link: jaw, parent: gripper, offset: [0, 0, 0], quat: [1, 0, 0, 0], range: [0, 1.2]}
  fingers:
    - {name: jaw, link: jaw, tip: [0, 0, 0.08], squeeze: {grip: 0.1}}
