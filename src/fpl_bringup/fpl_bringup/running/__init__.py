"""The node graphs, starting them, and the checks before they start."""
