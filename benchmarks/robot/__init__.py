"""The robot stack under load and under faults, over real DDS with separate processes."""
