# Which of how many rollouts this is, counted from 1, and its seed.
uint32 rollout
uint32 rollouts
uint32 seed
bool running
# A real robot's rollout waits for a call of /start_rollout.
bool awaits_start
# How the latest rollout ended: the name of an ExecuteTask code, such as FINISHED, and its sentence.
# These four are empty before the first ending, and while a rollout runs.
string code
string message
# What became of each sub-task.
string verdict
# The path of its report.
string report
