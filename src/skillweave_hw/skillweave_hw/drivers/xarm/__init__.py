"""The xArm: one driver in `arm.py`, over the vendor's SDK or over xarm_ros2."""
