"""The robot and the things around it: their config, geometry and positions."""
