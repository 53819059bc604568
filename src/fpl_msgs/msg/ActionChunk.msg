builtin_interfaces/Time observed_at  # the stamp of the ControlStep that the first action is meant for
string episode
string action_space
float64[] actions    # 8 numbers per tick
AxisValue[] targets  # the z-scores that the policy was asked for
