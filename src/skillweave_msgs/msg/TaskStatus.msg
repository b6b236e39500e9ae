# The running sub-task. Empty without a goal.
string subtask
# An operator has taken over, and the sequencer sends no targets.
bool paused
# How many goals have begun. The other fields are of the latest.
uint32 goals
uint32 seed
bool steering
# The name of its ExecuteTask code, such as FINISHED, and its sentence. Empty while it runs.
string code
string message
