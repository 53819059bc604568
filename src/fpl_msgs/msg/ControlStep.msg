# One tick: what was measured, and what was done.
builtin_interfaces/Time stamp
string episode          # empty unless a policy is in control
float64[] joints
float64 gripper         # 0 open, 1 closed
float64[] proposed      # the policy's action; empty under teleoperation
float64[] executed      # empty if the arm was given no action in this tick
string[] interventions
AxisValue[] targets
