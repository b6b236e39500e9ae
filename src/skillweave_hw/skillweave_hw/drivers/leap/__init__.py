"""The LEAP Hand: its Dynamixel bus, and what to do with it."""
