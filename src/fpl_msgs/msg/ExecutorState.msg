string DISARMED=disarmed
string HOMING=homing
string RUNNING=running
string FAULT=fault

string mode
uint32 motion   # counts the times that the executor was armed
string episode  # the current episode, or else the last
string cause    # why it stopped: time_limit, stopped or fault
string message
