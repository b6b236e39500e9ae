"""The nut task: reach for a nut, unscrew it, and drop it in a container."""
