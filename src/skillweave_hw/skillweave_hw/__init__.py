"""What stands between a command source and the motors, on any backend."""
