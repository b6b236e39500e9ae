"""Teleoperation, recording, and mask labelling."""
