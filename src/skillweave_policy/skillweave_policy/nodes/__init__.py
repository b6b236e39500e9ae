"""The ROS nodes of this package. They convert messages and keep time, and hold no logic."""
