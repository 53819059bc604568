# An episode's scores so far.
builtin_interfaces/Time stamp
string episode
AxisScore[] scores
