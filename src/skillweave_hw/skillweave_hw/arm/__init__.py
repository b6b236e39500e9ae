"""The xArm: what to do with it, and two thin drivers that do it."""
