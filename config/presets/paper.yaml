# The paper's architecture at full size, for a GPU. The paper gives no hyperparameters, so the
# sizes follow Diffusion Policy (arXiv 2303.04137).
extends: cpu
image_size: 224

model:
  resnet_stages: 4
  visual_features: 128
  condition_features: 512
  unet_channels: [256, 512, 1024]
  unet_blocks: 2
  unet_kernel: 5
  sampling_steps: 10

timing: {committed_ticks: 4, chunk_ticks: 16, replan_ticks: 8}

training:
  whole_network: {steps: 60000, batch: 64, learning_rate: 2e-4}
  frozen_encoder: null

mask_predictor:
  channels: [16, 32, 64, 128]
  training: {steps: 5000, batch: 32, learning_rate: 3e-3}
