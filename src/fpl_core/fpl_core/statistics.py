"""Intervals for reported figures."""

import math

Z_95 = 1.96


def wilson_interval(rate: float, trials: int) -> tuple[float, float]:
    """A 95% interval for a proportion, which stays honest near 0 and 1 and for few trials."""
    spread = Z_95**2 / trials
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    return max(0.0, centre - half), min(1.0, centre + half)
