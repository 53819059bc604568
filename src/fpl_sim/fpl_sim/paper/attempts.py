"""Demonstrations and rollouts of the paper's tasks, kept in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fpl_core.actions import EXECUTED_STEPS
from fpl_core.episode import Episode, EpisodeInfo
from fpl_sim.paper.task import MAX_STEPS, TICK, Script, Task

NUDGE, NUDGED_SHARE = np.array([0.012, 0.012, 0.004, 0.05, 0.0]), 0.06
"""A disturbance (m, rad) on some of a demonstrator's commands. The demonstrations then show how to correct errors."""
HISTORY = 2


@dataclass(frozen=True, slots=True)
class Attempt:
    states: np.ndarray
    """Before each action."""
    actions: np.ndarray
    truth: dict[str, float]

    def episode(self, task: type[Task], name: str) -> Episode:
        info = EpisodeInfo(
            id=name,
            recording=name,
            task=task.NAME,
            source="sim",
            simulated=True,
            state_names=task.state_names(),
            truth=self.truth,
        )
        return Episode(info, np.arange(len(self.states)) * TICK, state=self.states)


def _attempt(
    task: Task, script: Script, states: list[np.ndarray], disturb: Callable[[], np.ndarray | float]
) -> Attempt:
    actions = []
    for action in islice(script, MAX_STEPS):
        actions.append(action)
        task.step(action + disturb())
        if task.watch():
            break
        states.append(task.state())
    return Attempt(np.array(states[: len(actions)]), np.array(actions, np.float32), task.truth())


def demonstrate(task: Task, rng: np.random.Generator) -> Attempt:
    task.reset(rng)
    return _attempt(
        task, task.script(rng), [task.state()], lambda: rng.normal(0, NUDGE) * (rng.random() < NUDGED_SHARE)
    )


def roll_out(task: Task, act: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator) -> Attempt:
    """`act` turns the last two states, oldest first, into a chunk of actions."""
    task.reset(rng)
    states = [task.state()]

    def script() -> Script:
        while True:
            yield from act(np.array((states[:1] + states)[-HISTORY:]))[:EXECUTED_STEPS]

    return _attempt(task, script(), states, lambda: 0.0)
