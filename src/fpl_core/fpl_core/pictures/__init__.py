"""Camera frames, from a ROS message to a model's input or a browser's video."""
