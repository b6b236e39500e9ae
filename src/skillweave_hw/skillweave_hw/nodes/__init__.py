"""The ROS side of this package."""
