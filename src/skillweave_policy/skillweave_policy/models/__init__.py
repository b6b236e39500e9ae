"""The networks. Each is defined once, for training and inference alike."""
