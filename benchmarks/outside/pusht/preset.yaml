# The lab's recipe, timed for a robot of 10 Hz, and trained for longer.
extends: crops
timing: {committed_ticks: 1, replan_ticks: 4}

training:
  on_crops: {steps: 20000}
  frozen_samples: 50000
  augmentations: {geometry_noise: {tiny: 0.05}}

mask_predictor:
  training: {steps: 600}
aligner:
  training: {steps: 400}
most_left_out: 0
