# The default hardware file at full speed, for tests on the emulated backend.
speed_scale: 1
arm: {payload_kg: 0.746, payload_centre: [0.025, 0, 0.05]}
hand:
  motor_ids: [1, 0, 2, 3, 5, 4, 6, 7, 9, 8, 10, 11, 12, 13, 14, 15]
  travel: {th_axl: [-0.47, 2.443], th_mcp: [-1.2, 1.9]}
