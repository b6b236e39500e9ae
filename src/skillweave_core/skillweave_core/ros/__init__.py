"""What every node shares. Only this sub-package of the core imports rclpy."""
