# For untidy pictures: a policy sees a crop of each object, and a moved camera's view is put back.
extends: cpu
image_size: 128

model:
  crop_size: 16
  recalls_hidden: true
kinesthetic_hand_offsets: true

training:
  on_crops: {steps: 12000, batch: 128, learning_rate: 2e-3}
  frozen_samples: 16000
  augmentations:
    miss_object: {}
    miss_fingers: {}
    geometry_noise: {tiny: 0.01}

time_left: {samples: 4000}

mask_predictor:
  channels: [16, 32, 48, 64]
  stride: 2
  balances_white: true
  training: {steps: 1000, batch: 18}
  augmentations:
    other_room: {blobs: 1, tint: 0.12, light: 0.3}
    move_camera: {shift: 0.07, turn: 0.05, zoom: 0.05}

aligner:
  training: {steps: 1500, batch: 24, learning_rate: 8e-3}
