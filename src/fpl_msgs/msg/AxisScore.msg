string axis
string model
float64 raw
float64 z
float64 uncertainty  # of z; NaN where the model gives none
float64[] trace      # per-step scores, which sum to raw
float64[] times      # seconds from the episode's start
