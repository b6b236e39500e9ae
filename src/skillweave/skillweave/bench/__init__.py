"""`skillweave bench`: our speed, and LeRobot's on the same work in the same run."""
