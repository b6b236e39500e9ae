extends: cpu
timing: {committed_ticks: 2, replan_ticks: 4}

training:
  whole_network: {steps: 1200}
  frozen_encoder: {steps: 13000}
  # The pictures are drawings that never change, and only the learnt features show the block's angle.
  augmentations:
    relight: null
    paint_outside: null
    lose_masks: null
    blind: null
    feature_noise: {size: 0.1}

mask_predictor:
  training: {steps: 400}
  augmentations: {other_room: null, relight: null}
