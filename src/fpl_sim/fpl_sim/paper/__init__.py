"""The two simulated tasks of the FPL paper, rebuilt from their description. They have state and no pictures."""
