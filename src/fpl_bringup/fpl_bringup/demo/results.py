"""What the demo measured."""

import shlex
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fpl_core.profiles import Target
from fpl_sim.evaluate import Summary
from fpl_sim.scene import BOWLS

OPEN = "every axis open"


@dataclass(frozen=True, slots=True)
class LiveEpisode:
    episode: str
    parameters: Mapping[str, Target]
    bowl: str | None
    seconds: float
    followed: bool
    """It ended in the bowl asked for, and took less or more time than the median demonstration, as asked."""
    scores: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class DemoResult:
    seed: int
    reward_accuracy: Mapping[str, float]
    rollouts: Mapping[str, Summary]
    """By what was asked for."""
    live: list[LiveEpisode]
    left_out: str | None
    """What could not be shown on this computer."""
    report: Path
    seconds: float

    @property
    def steering(self) -> dict[str, float]:
        return {bowl: self.rollouts[bowl].bowls[bowl] for bowl in BOWLS}

    @property
    def speed_ratio(self) -> float | None:
        slow, fast = self.rollouts["slow"].steps, self.rollouts["fast"].steps
        return slow / fast if slow and fast else None

    def steering_table(self) -> tuple[list[str], list[list[object]]]:
        return ["asked for", *Summary.HEADER], [[name, *summary.row()] for name, summary in self.rollouts.items()]

    def next_commands(self, folder: str) -> list[str]:
        project = f"--project {shlex.quote(folder)}"
        with_ros = [
            "source .venv/bin/activate",
            f"fpl rollout {project} --target orange_bowl=p90 --target speed=p90 --episodes 1",
        ]
        return [
            *(() if self.left_out else with_ros),
            f"fpl policy eval {project} --profile careful",
            f'fpl score {project} --axis speed --axis "blue bowl"',
            f"fpl annotate {project}",
        ]

    def figures(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "reward_accuracy": self.reward_accuracy,
            "steering": self.steering,
            "unsteered": self.rollouts[OPEN].bowls,
            "speed_ratio": self.speed_ratio,
            "live_episodes": sum(episode.followed for episode in self.live),
            "live_attempts": len(self.live),
            "live": [asdict(episode) for episode in self.live],
            "left_out": self.left_out,
            "rollouts": {name: summary.model_dump() for name, summary in self.rollouts.items()},
            "report": str(self.report),
            "seconds": round(self.seconds, 1),
        }
