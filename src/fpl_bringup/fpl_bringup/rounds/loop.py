"""One round. Each stage looks at what the project holds and does only the rest, so any kill can be resumed."""

import fcntl
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from fpl_bringup.rounds.records import Result, Rounds, Start, Trial
from fpl_bringup.running.processes import end_with_parent
from fpl_core.errors import UserError
from fpl_core.interfaces import PolicySpec
from fpl_core.profiles import PolicyAxis, RewardProfile, Target, resolve_profile
from fpl_core.progress import note
from fpl_core.project import Project
from fpl_core.store.models import Role
from fpl_core.store.rewards import newest_of_each_kind
from fpl_policy.loading import load_policy, policy_card, policy_spec
from fpl_reward.card import RewardCard

POLL_S = 1.0
EXPLORATION = 0.3
"""The spread (in z) of practice targets around the wanted ones."""
TRIAL_SEED = 0


@dataclass(frozen=True, slots=True)
class Wishes:
    targets: Mapping[str, Target]
    rollouts: int
    pairs: int
    people: bool
    """Wait for people's judgements in simulation too."""
    trial_rollouts: int
    reward_options: Sequence[str] | None
    policy_options: Sequence[str] | None
    """None stands for the last round's."""


def iterate(project: Project, wishes: Wishes, until: int | None) -> list[Result]:
    """Finish the round under way or run a new one; with `until`, go on until there are that many."""
    rounds = Rounds(project)
    with _alone(project):
        finished = rounds.finished()
        done = finished[-1].number if finished else 0
        for number in range(done + 1, (done + 1 if until is None else until) + 1):
            last = finished[-1] if finished else None
            current = _Round(project, wishes, rounds.unfinished(number) or rounds.begin(_start(project, number)), last)
            finished.append(current.run())
            rounds.finish(current.start, finished[-1])
    return finished


@contextmanager
def _alone(project: Project) -> Iterator[None]:
    with (project.cache / "iterate.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError("Another `fpl iterate` is running in this project. Wait for it, or end it.") from None
        yield


def _start(project: Project, number: int) -> Start:
    if not project.episodes.ids():
        raise UserError("There are no episodes to start from. Run `fpl record`, `fpl import` or `fpl sim collect`.")
    # One that learned from play has no reward model, so it is no part of this loop.
    policies = [name for name in project.models.names("policy") if policy_card(project, name).model.kind != "fb"]
    policy = policies[-1] if policies else None
    has_learned = any(card.kind == "preference" for card in newest_of_each_kind(project.models))
    return Start(
        number=number,
        tag=f"round-{number}-{secrets.token_hex(2)}",
        policy=policy,
        rollouts_before=_rollouts_of(project, policy),
        # Judgements that no reward model has learned from yet count towards the first round.
        pairs_before=_judged_pairs(project) if has_learned else 0,
    )


def _rollouts_of(project: Project, policy: str | None) -> int:
    return sum(info.policy == policy for info in project.episodes.infos()) if policy else 0


def _judged_pairs(project: Project) -> int:
    return len({frozenset((j.clip_a, j.clip_b)) for j in project.judgements.all() if j.winner != "skip"})


def _wait(what: str, count: Callable[[], int], wanted: int, advice: str) -> None:
    shown = None
    while (have := count()) < wanted:
        if have != shown:
            note(f"    Waiting for {what}: {have} of {wanted}." + f" {advice}" * (shown is None))
        shown = have
        time.sleep(POLL_S)


def _known(spec: PolicySpec, targets: Mapping[str, Target]) -> dict[str, Target]:
    """An axis that is new in this round cannot steer the last round's policy."""
    names = {name for axis in spec.axes for name in (axis.slug, axis.question)}
    return {name: target for name, target in targets.items() if name in names}


def practice_profile(axes: Sequence[PolicyAxis], wanted: RewardProfile, rng: np.random.Generator) -> dict[str, float]:
    """Near what is wanted, so that the next policy has examples there; other axes are left open.

    A choice stays as it is: part of the way to another bowl, there is only failure.
    """
    ranges = {axis.slug: (axis.percentiles[0], axis.percentiles[-1]) for axis in axes if axis.graded}
    return dict(wanted) | {
        slug: float(np.clip(rng.normal(z, EXPLORATION), min(z, ranges[slug][0]), max(z, ranges[slug][1])))
        for slug, z in wanted.items()
        if slug in ranges
    }


@dataclass
class _Round:
    project: Project
    wishes: Wishes
    start: Start
    last: Result | None

    def run(self) -> Result:
        project, wishes, start = self.project, self.wishes, self.start
        simulated = all(info.simulated for info in project.episodes.infos())
        if start.policy:
            note(f"Round {start.number}: rolling out {start.policy}")
            self._roll_out(start.policy, simulated)
        note(f"Round {start.number}: judging")
        self._judge(simulated and not wishes.people)
        reward_options = self._train("reward", wishes.reward_options, [])
        policy_options = self._train("policy", wishes.policy_options, ["--reward", start.model("reward")])
        card = project.models.card(RewardCard, start.model("reward"))
        return Result(
            number=start.number,
            reward=card.name,
            policy=start.model("policy"),
            episodes=len(project.episodes.ids()),
            pairs=_judged_pairs(project),
            accuracy={axis.slug: axis.held_out.accuracy if axis.held_out else None for axis in card.axes},
            trial=self._try() if simulated and wishes.trial_rollouts else None,
            reward_options=reward_options,
            policy_options=policy_options,
        )

    def _roll_out(self, policy: str, simulated: bool) -> None:
        project, start, count = self.project, self.start, self.wishes.rollouts
        if not simulated:
            advice = f"Run them with policy:={policy}, and copy them here if the robot has its own project folder."
            _wait("rollouts", lambda: _rollouts_of(project, policy) - start.rollouts_before, count, advice)
            return
        from fpl_sim.practice import practise

        spec, rng = policy_spec(project, policy), np.random.default_rng(start.number)
        wanted = resolve_profile(policy, spec.axes, _known(spec, self.wishes.targets))
        episodes = {f"{start.tag}-{index:05d}": practice_profile(spec.axes, wanted, rng) for index in range(count)}
        practise(project, partial(load_policy, project, policy), episodes)

    def _judge(self, by_oracle: bool) -> None:
        def judged() -> int:
            return _judged_pairs(self.project) - self.start.pairs_before

        # A pair that someone else has judged already is no new one, so the oracle may have to go again.
        while by_oracle and (lacking := self.wishes.pairs - judged()) > 0:
            from fpl_sim.oracle import judge_project

            judge_project(self.project, lacking, self.start.number)
        _wait("judged pairs", judged, self.wishes.pairs, "Run `fpl annotate`; new axes are welcome.")

    def _train(self, role: Role, given: Sequence[str] | None, fixed: Sequence[str]) -> tuple[str, ...]:
        """As a command of its own, which gives its memory back and has the same defaults and errors as by hand."""
        options = tuple(getattr(self.last, f"{role}_options", ()) if given is None else given)
        if (name := self.start.model(role)) not in self.project.models.names(role):
            note(f"Round {self.start.number}: training {name}")
            command = [sys.executable, "-m", "fpl_bringup.cli.main", role, "train", *options, *fixed]
            here = ["--name", name, "--project", str(self.project.root)]
            if subprocess.run([*command, *here], stdout=sys.__stderr__, preexec_fn=end_with_parent).returncode:
                raise UserError(f"Training {name} failed. Correct --{role}-options; the round carries on from here.")
        return options

    def _try(self) -> Trial:
        from fpl_sim.evaluate import Summary, evaluate

        project, policy, targets = self.project, self.start.model("policy"), self.wishes.targets
        note(f"Round {self.start.number}: trying {policy}")
        spec = policy_spec(project, policy)
        if unknown := sorted(targets.keys() - (known := _known(spec, targets)).keys()):
            note(f"    {policy} has no axis {', '.join(unknown)}, so it is tried without.")
        wanted, load = resolve_profile(policy, spec.axes, known), partial(load_policy, project, policy)
        verdicts = evaluate(project.robot("sim"), load, {"": wanted}, self.wishes.trial_rollouts, TRIAL_SEED)
        return Trial(targets=known, **Summary.of(verdicts[""]).model_dump(exclude={"drop"}))
