# Only an ENABLED robot follows targets. STOPPED lasts until a reset, which leads to DISABLED.
uint8 DISABLED=0
uint8 ENABLED=1
uint8 GUIDED=2
uint8 STOPPED=3
uint8 MOVING_TO_POSE=4
# At rest while the twin's scene is set between attempts. It is no stop, and ends by itself.
uint8 SETTING_SCENE=5
uint8 state
# Why it stopped, and what to do.
string cause
float64 speed_scale
