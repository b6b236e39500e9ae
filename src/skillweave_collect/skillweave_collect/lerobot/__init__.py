"""LeRobot data sets, in and out."""
