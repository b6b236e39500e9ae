"""Models, training, inference, steering and sequencing."""
