# Small enough to train in under a minute.
extends: crops
image_size: 32
model: {crop_size: 8, visual_features: 8, condition_features: 64, unet_channels: [16, 32]}
timing: {committed_ticks: 1, chunk_ticks: 4, replan_ticks: 2}
training:
  reference_frames: null
  on_crops: {steps: 600, batch: 64, learning_rate: 5e-3}
time_left:
  training: {steps: 300, batch: 64}
mask_predictor:
  channels: [8, 8]
  stride: 1
  training: {steps: 100, batch: 8, learning_rate: 3e-2}
  augmentations: {other_room: null, move_camera: null}
aligner: null
