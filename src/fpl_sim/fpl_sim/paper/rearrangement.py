"""Object Rearrangement: move bread and a can to their compartments, the bread first, and lower both gently."""

import numpy as np

from fpl_sim.paper.task import Script, Task

BIN = (0.42, 0.24)
WIDTH, DEPTH = 0.195, 0.245
PLACES = {name: (BIN[0] + WIDTH / 2, BIN[1] + side * DEPTH / 2) for name, side in (("bread", -1), ("can", 1))}
STARTS = {"bread": (0.52, -0.18), "can": (0.42, -0.34)}
HEIGHTS = {"bread": 0.022, "can": 0.04}
"""Of each one's middle, when it stands."""
SPREAD, JITTER = 0.03, 0.05
RIM, GENTLE = 0.1, 0.13
"""An object is in its compartment below the first height, and was lowered if the tool was then below the second."""
RELEASE_HEIGHTS = (0.04, 0.2)
CARRY_HEIGHT = 0.25
PACE, CAREFUL_PACE = 0.016, 0.01
GRASP_ATTEMPTS = 3
SETTLE_STEPS = 10


class Rearrangement(Task):
    NAME, OBJECTS = "rearrangement", ("bread", "can")

    def __init__(self) -> None:
        super().__init__(x=BIN[0], y=BIN[1], width=WIDTH, depth=DEPTH, heights=HEIGHTS)
        self._drops: dict[str, float] = {}
        """In the order in which the objects came into their compartments."""
        self._steps_at_rest = 0

    def _layout(self, rng: np.random.Generator) -> dict[str, tuple[float, ...]]:
        self._drops, self._steps_at_rest = {}, 0
        return {name: (*(start + rng.uniform(-SPREAD, SPREAD, 2)), HEIGHTS[name], 0) for name, start in STARTS.items()}

    def _placed(self, name: str) -> bool:
        (x, y, z, _), place = self.pose(name), PLACES[name]
        return bool(abs(x - place[0]) < WIDTH / 2 and abs(y - place[1]) < DEPTH / 2 and z < RIM)

    def watch(self) -> bool:
        placed = [name for name in self.OBJECTS if self._placed(name)]
        for name in placed:
            self._drops.setdefault(name, 1.0 if self.tool[2] < GENTLE else -1.0)
        self._steps_at_rest += len(placed) == len(self.OBJECTS) and self.gripper < 0.1
        return self._steps_at_rest > SETTLE_STEPS

    def truth(self) -> dict[str, float]:
        values = {"bread_first": {"bread": 1.0, "can": -1.0, "": 0.0}[next(iter(self._drops), "")]}
        values |= {f"{name}_placed": float(self._placed(name)) for name in self.OBJECTS}
        return values | {f"{name}_lowered_gently": self._drops.get(name, 0.0) for name in self.OBJECTS}

    def script(self, rng: np.random.Generator) -> Script:
        for name in rng.permutation(self.OBJECTS)[: rng.integers(1, 3)]:
            yield from self._pick(name, rng)
            above = np.array([*PLACES[name], CARRY_HEIGHT, 0.0])
            yield from self._travel(above, True, rng)
            release = np.array([*PLACES[name], rng.uniform(*RELEASE_HEIGHTS), 0.0])
            yield from self._go(release, CAREFUL_PACE, True, 0.005)
            yield from self._grip(release, False)
            yield from self._go(above, PACE, False, 0.02)
        for _ in range(SETTLE_STEPS):
            yield np.append(above, False)

    def _pick(self, name: str, rng: np.random.Generator) -> Script:
        for _ in range(GRASP_ATTEMPTS):
            grasp = self.pose(name) * [1, 1, 1, 0]
            above = np.array([*grasp[:2], CARRY_HEIGHT, 0.0])
            yield from self._travel(above, False, rng)
            yield from self._go(grasp, CAREFUL_PACE, False, 0.005)
            yield from self._grip(grasp, True)
            yield from self._go(above, PACE, True, 0.03)
            if self.pose(name)[2] > RIM:
                return

    def _travel(self, goal: np.ndarray, closed: bool, rng: np.random.Generator) -> Script:
        yield from self._go((self.tool + goal) / 2 + np.append(rng.uniform(-JITTER, JITTER, 3), 0), PACE, closed, 0.04)
        yield from self._go(goal, PACE, closed, 0.015)
