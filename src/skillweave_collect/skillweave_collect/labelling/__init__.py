"""Offline mask labelling. Only the two SAM modules import torch and transformers."""
