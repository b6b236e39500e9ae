# The lab's recipe, timed for a robot of 10 Hz. With twice the takes and only two joints, it pays to
# fit more closely: without dropout, and with more of the network and the loss spent on observing.
extends: crops
model: {condition_blocks: 1, unet_channels: [32, 64], dropout: 0}
timing: {committed_ticks: 1, replan_ticks: 4}

training:
  on_crops: {steps: 24000}
  frozen_samples: 100000
  denoising: {level_power: 0.4, error_power: 1}

mask_predictor:
  training: {steps: 600}
aligner:
  training: {steps: 400}
