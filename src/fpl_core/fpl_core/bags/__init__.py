"""Reading and writing bags without a ROS install."""
