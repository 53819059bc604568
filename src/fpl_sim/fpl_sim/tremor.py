"""An unsteady hand."""

import numpy as np

from fpl_core.actions import ARM_JOINTS

DEMONSTRATING = 0.025
"""In joint command units. With this on the arm, demonstrations show how to correct errors."""


class Tremor:
    """Noise on each joint's command that keeps most of its last value, with a deviation of `size`."""

    def __init__(self, rng: np.random.Generator, size: float = DEMONSTRATING) -> None:
        self._rng, self._size, self._last = rng, size, np.zeros(ARM_JOINTS)

    def next(self) -> np.ndarray:
        self._last = 0.8 * self._last + 0.6 * self._rng.normal(0, self._size, ARM_JOINTS)
        return self._last
