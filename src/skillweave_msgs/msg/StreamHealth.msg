# A camera's topic, or the arm's or hand's part of a joint topic.
string name
uint32 count
float64 rate_hz
float64 longest_gap_s
# How much longer than the arm's states its samples take from stamp to arrival.
float64 skew_s
# Empty if all is well. A fault keeps the take out of training.
string problem
bool is_fault
