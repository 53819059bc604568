string axis
float64 value
