"""How well the reward model learns, in simulation."""
