"""The names of action spaces, for code that should start without loading NumPy."""

from typing import Literal

ActionSpace = Literal["droid_joint_velocity", "joint_position"]
