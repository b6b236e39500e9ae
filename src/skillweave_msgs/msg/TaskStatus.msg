# The running sub-task. Empty without a goal.
string subtask
# An operator has taken over, and the sequencer sends no targets.
bool paused
