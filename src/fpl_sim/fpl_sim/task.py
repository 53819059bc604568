"""The task, a cube into one of three bowls, and the referee that knows how each attempt went."""

from dataclasses import dataclass

import numpy as np

from fpl_sim import scene
from fpl_sim.world import World

TASK = "put the cube in a bowl"
TIME_LIMIT_S = 16.0
SETTLE_S = 0.25
LIFTED = 0.04


def bowl_axis(bowl: str) -> str:
    return f"{bowl}_bowl"


@dataclass(frozen=True, slots=True)
class Verdict:
    bowl: str | None
    """Where the cube came to rest, if in a bowl."""
    seconds: float
    drop: float
    """The farthest (m) that the cube fell."""
    landed_s: float | None = None
    """When the cube was last let go and down, if it was."""

    @property
    def outcome(self) -> str:
        return "success" if self.bowl else "failure"

    @property
    def truth(self) -> dict[str, float]:
        """Higher is better on every axis."""
        bowls = {bowl_axis(bowl): float(bowl == self.bowl) for bowl in scene.BOWLS}
        return {"speed": round(-self.seconds, 4), "care": round(-self.drop, 4), **bowls}


class Referee:
    """Watches one attempt. It is over when the cube, once lifted, lies still again."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._start = self._moved_at = world.data.time
        self._lifted = False
        self._held_height = world.cube[2]
        self._drop = 0.0
        self._landed_s: float | None = None

    def watch(self) -> bool:
        """Call at least once a tick. Says whether the attempt is over."""
        world, height = self._world, self._world.cube[2]
        if held := world.holds_cube:
            self._held_height = height
            self._lifted |= height > LIFTED
            self._landed_s = None
        elif self._lifted and self._landed_s is None and height < LIFTED:
            self._landed_s = world.data.time - self._start
        self._drop = max(self._drop, float(self._held_height - height))
        if held or world.cube_speed > 0.02:
            self._moved_at = world.data.time
        return self._lifted and world.data.time - self._moved_at > SETTLE_S

    def verdict(self) -> Verdict:
        world = self._world
        resting = world.cube[2] < 2 * scene.CUBE_HALF and not world.holds_cube
        distances = {bowl: np.linalg.norm((world.cube - world.bowl(bowl))[:2]) for bowl in scene.BOWLS}
        inside = [bowl for bowl, distance in distances.items() if resting and distance < scene.BOWL_RADIUS]
        return Verdict(inside[0] if inside else None, world.data.time - self._start, self._drop, self._landed_s)
