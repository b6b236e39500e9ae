"""Configuration, kinematics, observations and episodes: what every other package shares."""

import os

# Read when huggingface_hub is first imported, which diffusers and transformers do.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# ONNX Runtime sends usage data from 1.29 on. We ask for an earlier one, but it may be upgraded.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
