"""Configuration, kinematics, observations and episodes: what every other package shares."""
