# Trials that count, of those planned. It never says which policies run.
uint32 done
uint32 planned
# What the person is waited for: verdict, next or start. Otherwise busy, or over.
string step
string prompt
# The number of the trial that can be judged, or 0, and what was said of it so far.
uint32 judged
string verdicts
string note
# While the objects are to be placed, the folder with each camera's picture of them.
string ghost
