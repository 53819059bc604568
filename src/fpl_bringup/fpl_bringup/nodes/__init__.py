"""ROS nodes. Each converts messages and calls plain Python."""
