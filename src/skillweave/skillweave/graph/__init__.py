"""Describing the node graph, and starting it with or without launch_ros."""
