# How a running episode is going, from the simulator or from a lab's own detector.
string episode
bool done  # ends the episode
string outcome
AxisValue[] truth
