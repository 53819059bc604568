"""Handing a graph to `ros2 launch`."""
