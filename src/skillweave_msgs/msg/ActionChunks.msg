# Equally long sequences of joint targets, one target per tick of the robot's rate.
string[] joint_names
uint32 count
# In radians, row-major: (count, ticks, joints).
float64[] positions
