# The lab's recipe, timed for a robot of 10 Hz, with a wider network that is trained for longer.
extends: crops
model: {unet_channels: [64, 128]}
timing: {committed_ticks: 1, replan_ticks: 4}

training:
  on_crops: {steps: 20000}
  frozen_samples: 50000

mask_predictor:
  training: {steps: 600}
aligner:
  training: {steps: 400}
