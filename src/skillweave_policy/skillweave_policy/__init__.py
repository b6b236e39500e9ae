"""Models, training, inference, steering and sequencing."""

import os

# Read when huggingface_hub is first imported, which diffusers does.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
