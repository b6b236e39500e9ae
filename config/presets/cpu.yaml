# Trains in minutes on two cores, and plans 16 candidates well inside the committed ticks.
# `skillweave preset cpu` prints every key, with the defaults that this file leaves alone.
image_size: 64

model:
  resnet_stages: 2
  visual_features: 32
  condition_features: 256
  unet_channels: [64, 128]
  unet_blocks: 1
  unet_kernel: 3
  sampling_steps: 4

timing: {committed_ticks: 4, chunk_ticks: 12, replan_ticks: 6}

training:
  pretrained: timm/resnet18.a1_in1k
  whole_network: {steps: 500, batch: 24, learning_rate: 2e-3}
  frozen_encoder: {steps: 5000, batch: 128, learning_rate: 2e-3}
  frozen_samples: 24000

mask_predictor:
  channels: [8, 16, 32]
  training: {steps: 700, batch: 24, learning_rate: 1e-2}
  augmentations:
    other_room: {blobs: 3, tint: 0.15, light: 0.2}
    move_camera: {shift: 0.06, turn: 0, zoom: 0}
