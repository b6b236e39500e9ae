string subtask
string modality
bool recording
# The length of the take so far.
float64 seconds
# Episodes of this sub-task that are in use, and how many are wanted.
uint32 count
uint32 wanted
# Since the recorder started, whatever became of them.
uint32 takes_ended
# What last happened, and whether that was a failure.
string message
bool failed
# Over the last two seconds.
StreamHealth[] streams
