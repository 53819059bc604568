"""Bimodal Square: put a nut on the left peg or the right. Demonstrations to the right are always slow."""

import math
from itertools import pairwise

import numpy as np

from fpl_sim.paper.task import Script, Task

PEGS = {1.0: (0.76, -0.1), -1.0: (0.76, 0.1)}
"""By their value on the peg axis: the right one, then the left."""
PEG_HEIGHT = 0.13
HANDLE = 0.062
"""From the middle of the hole."""
ON_PEG = 0.04
GRASP_HEIGHT, CLEAR_HEIGHT, HOVER_HEIGHT, CARRY_HEIGHT, RELEASE_HEIGHT = 0.012, 0.032, 0.08, 0.17, 0.07
TRAVEL_STEPS = 90
"""For each unit of slowness. Grasping and threading take another 114 or so, at the same pace for everyone."""
CAREFUL_PACE = 0.00205
MAX_BEND = 0.12


class Square(Task):
    NAME, OBJECTS = "square", ("nut",)

    def __init__(self) -> None:
        super().__init__(pegs=PEGS.values(), peg_height=PEG_HEIGHT, handle=HANDLE)

    def _layout(self, rng: np.random.Generator) -> dict[str, tuple[float, ...]]:
        return {"nut": (rng.uniform(0.33, 0.53), rng.uniform(-0.2, 0.2), 0.01, 0.0)}

    def _peg(self) -> float:
        x, y, z, _ = self.pose("nut")
        on = (side for side, peg in PEGS.items() if max(abs(x - peg[0]), abs(y - peg[1])) < ON_PEG and z < 0.015)
        return next(on, 0.0)

    def watch(self) -> bool:
        return self._peg() != 0

    def truth(self) -> dict[str, float]:
        return {"speed": 1 - 0.9 * self.steps / 2000 if self._peg() else 0.0, "right_peg": self._peg()}

    def script(self, rng: np.random.Generator) -> Script:
        side = float(rng.choice(list(PEGS)))
        slowness, (x, y, *_) = rng.uniform(3 if side > 0 else 1, 4), self.pose("nut")
        grasp = np.array([x - HANDLE, y, GRASP_HEIGHT, 0.0])
        clear, hover, lifted = (np.array([*grasp[:2], z, 0.0]) for z in (CLEAR_HEIGHT, HOVER_HEIGHT, CARRY_HEIGHT))
        over_peg = np.array([PEGS[side][0] - HANDLE, PEGS[side][1], CARRY_HEIGHT, 0.0])
        bends = rng.uniform(0, MAX_BEND) * rng.uniform(-1, 1, 2)
        reach, carry = _bent(self.tool, hover, bends[0]), np.vstack([clear, _bent(lifted, over_peg, bends[1])])
        pace = sum(math.dist(a[:3], b[:3]) for path in (reach, carry) for a, b in pairwise(path))
        pace /= TRAVEL_STEPS * slowness

        yield from self._follow(reach, pace, False)
        yield from self._go(grasp, CAREFUL_PACE, False, 0.003)
        yield from self._grip(grasp, True)
        while self.tool[2] < CLEAR_HEIGHT:
            yield self._towards(lifted, CAREFUL_PACE, True)
        yield from self._follow(carry, pace, True)
        while (nut := self.pose("nut"))[2] > RELEASE_HEIGHT:
            error = np.array([*PEGS[side], RELEASE_HEIGHT - 0.01, 0.0]) - nut
            if nut[2] > PEG_HEIGHT:  # A funnel: the nut comes down only as it lines up.
                error[2] = max(-0.02, PEG_HEIGHT + 4 * math.hypot(*error[:2]) - 0.01 - nut[2])
            yield self._towards(self.tool + error.clip(-0.02, 0.02), CAREFUL_PACE, True)
        while True:
            yield np.append(self.tool, False)

    def _follow(self, path: np.ndarray, pace: float, closed: bool) -> Script:
        """Head for a point a little way along the path."""
        for point in path[1:-1]:
            while math.dist(point[:3], self.tool[:3]) > 0.02:
                yield self._towards(point, pace, closed, passing=True)
        yield from self._go(path[-1], pace, closed, 0.01)


def _bent(start: np.ndarray, end: np.ndarray, bend: float) -> np.ndarray:
    """Poses along an arc that bulges to one side."""
    share, (dx, dy, *_) = np.linspace(0, 1, 12)[:, None], end - start
    sideways = np.array([-dy, dx, 0, 0]) / max(math.hypot(dx, dy), 1e-9)
    return start + share * (end - start) + bend * np.sin(np.pi * share) * sideways
