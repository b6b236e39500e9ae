# A preset that trains in seconds and learns next to nothing.
image_size: 32
model:
  crop_size: 8
  recalls_hidden: true
  resnet_stages: 1
  visual_features: 8
  condition_features: 32
  unet_channels: [16, 32]
  unet_blocks: 1
  unet_kernel: 3
  sampling_steps: 2
kinesthetic_hand_offsets: true
timing: {committed_ticks: 4, chunk_ticks: 8, replan_ticks: 6}
training:
  pretrained: null
  whole_network: {steps: 8, batch: 4, learning_rate: 1e-3}
  frozen_encoder: {steps: 20, batch: 8, learning_rate: 1e-3}
  on_crops: {steps: 20, batch: 8, learning_rate: 1e-3}
  frozen_samples: 64
  statistics_samples: 64
  augmentations: {miss_object: {}, miss_fingers: {}}
time_left:
  samples: 64
  training: {steps: 10, batch: 8, learning_rate: 1e-3}
mask_predictor:
  channels: [8, 8]
  stride: 2
  balances_white: true
  training: {steps: 5, batch: 3, learning_rate: 1e-2}
aligner:
  training: {steps: 3, batch: 3, learning_rate: 1e-3}
