extends: cpu
timing: {committed_ticks: 2}

mask_predictor:
  training: {steps: 500}
most_left_out: 0
