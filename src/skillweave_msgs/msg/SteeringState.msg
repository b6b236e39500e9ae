# What the sequencer made of one plan. The stamp is that of the observation.
std_msgs/Header header
string subtask
# The monitors' estimate of the seconds left. It saturates at 2, and is NaN if none can tell.
float64 remaining_s
bool terminal
# The sub-task ended here, and the plan was not played.
bool ended
# Empty, or why the task now stops or, with retry, goes back to try the sub-task again.
string trouble
bool retry
# The measured state's distance to the successor's start states. NaN without a successor.
float64 score
float64 threshold
# The score at each candidate's predicted endpoint. The lowest is played.
float64[] candidate_scores
# Seconds from the observation until the targets of this decision were sent.
float64 latency_s
# One mono8 map per camera, scaled to its own peak. The frame_id names the camera.
sensor_msgs/Image[] attention
