"""The published protocol of each task: its demonstrations, its label budget, and what counts as success."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice

import numpy as np

from benchmarks.paper.runs import Round
from benchmarks.paper.trainer import AS_PUBLISHED, Lesson, Playing, StatePolicy, train
from fpl_core.progress import track
from fpl_sim.paper.attempts import Attempt, demonstrate, roll_out
from fpl_sim.paper.rearrangement import Rearrangement
from fpl_sim.paper.square import Square
from fpl_sim.paper.task import Task

ROLLOUTS = 50
DEMONSTRATIONS, TESTS, PRACTICE, LABELS = range(4)
"""Streams of random numbers, so that no test layout is ever trained on."""


@dataclass(frozen=True, slots=True)
class Goal:
    truth: Mapping[str, float]
    """What a success has."""
    published: tuple[float, ...]
    """The paper's target, on scores scaled to [-1, 1]."""
    ours: Mapping[str, str]
    overall: float = 0.8
    """The target of methods that have one score."""

    def met(self, attempt: Attempt) -> bool:
        return all(attempt.truth[axis] == value for axis, value in self.truth.items())


@dataclass(frozen=True, slots=True)
class Protocol:
    task: type[Task]
    demonstrations: int
    pairs: int
    matched_pairs: int
    goals: Mapping[str, Goal]
    """The first is the wanted one."""
    guidance: float
    """Of our method."""
    only_successes: bool = False

    @property
    def wanted(self) -> Goal:
        return next(iter(self.goals.values()))

    def admits(self, demonstration: Attempt) -> bool:
        return not self.only_successes or any(goal.met(demonstration) for goal in self.goals.values())


_WANTED = ("bread_first", "bread_lowered_gently", "can_lowered_gently")
_TIDY = Goal(dict.fromkeys(_WANTED, 1), (0.8,) * 5, dict.fromkeys((*_WANTED, "bread_placed", "can_placed"), "p90"))
_RIGHT = Goal({"right_peg": 1}, (0.9, 0.8), {"speed": "p99", "right_peg": "p90"})
_LEFT = Goal({"right_peg": -1}, (0.9, -0.8), {"speed": "p99", "right_peg": "p10"}, -0.8)
PROTOCOLS = {
    "rearrangement": Protocol(Rearrangement, 500, 35, 250, {"rearrangement": _TIDY}, 1.5),
    "square": Protocol(Square, 200, 50, 100, {"square": _RIGHT, "inverted": _LEFT}, 1.0, only_successes=True),
}


@dataclass
class Bench:
    """One task under one seed. Every method gets the same demonstrations and the same test layouts."""

    protocol: Protocol
    seed: int

    @cached_property
    def task(self) -> Task:
        return self.protocol.task()

    def rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    @cached_property
    def demonstrations(self) -> list[Attempt]:
        tried = (demonstrate(self.task, self.rng(DEMONSTRATIONS, number)) for number in count())
        wanted = self.protocol.demonstrations
        return list(track(islice(filter(self.protocol.admits, tried), wanted), "Demonstrating", wanted))

    @cached_property
    def imitator(self) -> StatePolicy:
        return train(Lesson(self.demonstrations), self.seed)

    def roll_out(
        self,
        policy: StatePolicy,
        targets: Iterable[Sequence[float]],
        stream: Sequence[int],
        playing: Playing = AS_PUBLISHED,
    ) -> list[Attempt]:
        drawn = [(target, self.rng(*stream, number)) for number, target in enumerate(targets)]
        return [roll_out(self.task, policy.actor(z, rng, playing), rng) for z, rng in track(drawn, "Rolling out")]

    def test(
        self,
        policy: StatePolicy,
        target: Callable[[Goal], Sequence[float]],
        pairs: int,
        labels: int,
        playing: Playing = AS_PUBLISHED,
    ) -> Round:
        goals = self.protocol.goals
        targets = {tuple(target(goal)) for goal in goals.values()}
        attempts = {each: self.roll_out(policy, [each] * ROLLOUTS, [TESTS], playing) for each in targets}
        steps = {
            name: [len(attempt.states) if goal.met(attempt) else None for attempt in attempts[tuple(target(goal))]]
            for name, goal in goals.items()
        }
        return Round(pairs=pairs, labels=labels, steps=steps)
