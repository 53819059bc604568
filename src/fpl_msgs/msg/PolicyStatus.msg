# The policy node's heartbeat.
string episode
string error  # why it can give no more actions for this episode; else empty
