# Small enough to train in under a minute.
extends: cpu
image_size: 32
model: {resnet_stages: 1, visual_features: 8, condition_features: 64, unet_channels: [16, 32]}
timing: {committed_ticks: 1, chunk_ticks: 4, replan_ticks: 2}
training:
  pretrained: null
  reference_frames: null
  whole_network: {steps: 10, batch: 16}
  frozen_encoder: {steps: 600, batch: 64, learning_rate: 5e-3}
time_left:
  training: {steps: 300, batch: 64}
mask_predictor:
  channels: [8, 8]
  training: {steps: 100, batch: 8, learning_rate: 3e-2}
  augmentations: {other_room: null}
