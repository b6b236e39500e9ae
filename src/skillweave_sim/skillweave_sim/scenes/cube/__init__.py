"""The cube task: pick up a cube, turn the hand palm up, and rotate the cube with the fingers."""
