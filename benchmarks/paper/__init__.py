"""The FPL paper in simulation."""
