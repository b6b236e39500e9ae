# Whether the clutch is in, so that the Joy device and the tracked hand drive the robot.
bool engaged
# What the operator should know or do.
string message
