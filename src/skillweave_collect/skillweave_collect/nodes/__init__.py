"""The input devices, teleoperation and the recorder on the graph."""
