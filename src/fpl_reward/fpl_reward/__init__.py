"""Reward models: an episode and an axis in words go in, per-step scores come out."""
