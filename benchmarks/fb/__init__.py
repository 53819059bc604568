"""FB-PbRL on a point mass, the simulated Franka and real labels."""
