"""Poses of the hand, for resets and demonstrators. Finger vectors follow the robot file."""

import numpy as np

# The thumb opposes the gap between index and middle finger.
OPEN = np.array([*[0.4, 0, 0.6, 0.5] * 3, 1.75, 0, -0.42, 0.6])
CLOSED = np.array([0.85, 0.12, 0.75, 0.6, *[0.85, 0, 0.75, 0.6] * 2, 1.75, 0, -0.2, 1.1])
GRIP_POINT = np.array([0.023, -0.01, 0.165])  # in the tool frame

# A grip pose, and the arm's angles near it. The fingers point along +y, so the external camera
# looks in between thumb and index finger, and a demonstrator's arm passes beside the wrist camera.
PALM_UP = np.array([0.55, 0.03, 0.39, -np.pi / np.sqrt(2), -np.pi / np.sqrt(2), 0])
PALM_UP_ARM = np.array([0.7, 1.15, -0.75, 1.4, -1.95, 2.35, 2.25])
