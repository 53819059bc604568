"""Attempts at a task that names its bowl, with the mistakes that robots make, and how far each really got."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fpl_core.actions import ACTION_WIDTH
from fpl_core.episode import Episode
from fpl_core.grades import COMPLETION, SUCCESS
from fpl_sim import scene
from fpl_sim.demonstrator import Demonstrator, Style
from fpl_sim.tape import Tape
from fpl_sim.task import TIME_LIMIT_S, Referee, Verdict
from fpl_sim.tremor import Tremor
from fpl_sim.world import World

Mistake = Literal["wrong bowl", "drop", "early stop"]
REACHED, MOVED = 0.10, 0.03
"""Metres: the tool from the cube, and the cube from where it lay."""
HALT_TICKS, SLIP_TICKS = 10, 5


def task_for(bowl: str) -> str:
    return f"put the cube in the {bowl} bowl"


class Grader:
    """The true level: 1 untouched, 2 reached, 3 moved, 4 held over the right bowl, 5 at rest in it."""

    def __init__(self, world: World, bowl: str) -> None:
        self._world, self._bowl, self._start, self._least = world, bowl, world.cube, 1

    def watch(self) -> int:
        """Call once a tick."""
        world = self._world
        moved, reached = (
            np.linalg.norm(world.cube - self._start) > MOVED,
            np.linalg.norm(world.cube - world.tool) < REACHED,
        )
        self._least = max(self._least, 3 if moved else 2 if reached else 1)
        if np.linalg.norm((world.cube - world.bowl(self._bowl))[:2]) >= scene.BOWL_RADIUS:
            return self._least
        return 4 if world.holds_cube or world.cube[2] >= 2 * scene.CUBE_HALF else SUCCESS


@dataclass(frozen=True, slots=True)
class _Run:
    actions: np.ndarray
    levels: np.ndarray
    verdict: Verdict


def attempt(
    world: World,
    seed: int,
    index: int,
    bowl: str,
    mistake: Mistake | None = None,
    stop_level: int | None = None,
    habit: bool = False,
) -> Episode:
    """An early stop comes at `stop_level`, or at any. After half of the drops the arm carries on, empty-handed.

    A `habit` is the same mistake each time: the same wrong bowl, or letting go at the same part of the way.
    The episode's true level is its `truth` on task completion.
    """
    rng = np.random.default_rng([seed, index])
    style = replace(Style.draw(rng), bowl=bowl, fumbles=habit and mistake == "drop")
    if mistake == "wrong bowl":
        others = [other for other in scene.BOWLS if other != bowl]
        style = replace(style, bowl=others[0] if habit else str(rng.choice(others)))
    layout, tape = int(rng.integers(2**63)), Tape(world)
    if mistake in (None, "wrong bowl") or style.fumbles:
        run = _run(world, layout, bowl, style, tape)
    else:
        rehearsal = _run(world, layout, bowl, style)
        spoiled = _dropped(rehearsal, rng) if mistake == "drop" else _stopped(rehearsal, stop_level, rng)
        run = _run(world, layout, bowl, spoiled, tape)
    episode, level = tape.episode(f"attempt-{seed}-{index:05d}", run.verdict, policy="scripted"), int(run.levels[-1])
    facts = {"task": task_for(bowl), "outcome": "success" if level == SUCCESS else "failure"}
    return replace(episode, info=episode.info.model_copy(update=facts | {"truth": {COMPLETION.slug: float(level)}}))


def _run(world: World, layout: int, bowl: str, plan: Style | np.ndarray, tape: Tape | None = None) -> _Run:
    """Demonstrate in a style, or play actions back. The same layout brings the same tremor."""
    rng = np.random.default_rng(layout)
    world.reset(rng)
    referee, grader, tremor = Referee(world), Grader(world, bowl), Tremor(rng)
    act: Callable[[], np.ndarray] = Demonstrator(world, plan).act if isinstance(plan, Style) else iter(plan).__next__
    actions: list[np.ndarray] = []
    levels: list[int] = []
    while True:
        over = referee.watch() or world.data.time >= TIME_LIMIT_S
        if over if isinstance(plan, Style) else len(actions) == len(plan):
            return _Run(np.array(actions), np.array(levels), referee.verdict())
        actions.append(act())
        levels.append(grader.watch())
        if tape:
            tape.note(actions[-1])
        world.step(actions[-1] + np.append(tremor.next(), 0.0))


def _halted(actions: np.ndarray, tick: int, gripper: float) -> np.ndarray:
    return np.vstack([actions[:tick], np.tile(np.eye(ACTION_WIDTH)[-1] * gripper, (HALT_TICKS, 1))])


def _tick_at(rehearsal: _Run, level: int, rng: np.random.Generator) -> int:
    """At the nearest level, if the rehearsal itself went wrong."""
    gaps = np.abs(rehearsal.levels - level)
    return int(rng.choice(np.flatnonzero(gaps == gaps.min())))


def _stopped(rehearsal: _Run, level: int | None, rng: np.random.Generator) -> np.ndarray:
    tick = _tick_at(rehearsal, level or int(rng.integers(1, SUCCESS)), rng)
    return _halted(rehearsal.actions, tick, rehearsal.actions[max(tick - 1, 0), -1])


def _dropped(rehearsal: _Run, rng: np.random.Generator) -> np.ndarray:
    tick, actions = _tick_at(rehearsal, 3, rng), rehearsal.actions.copy()
    if rng.random() < 0.5:
        return _halted(actions, tick, 0.0)
    actions[tick : tick + SLIP_TICKS, -1] = 0.0
    return actions
