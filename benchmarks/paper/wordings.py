"""Steering by words that no judgement used. They were written by a language model that saw only the axes' names."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from statistics import fmean, quantiles

from fpl_bringup.steering.targets import Targets
from fpl_bringup.steering.wishes import interpret
from fpl_core.errors import UserError
from fpl_core.profiles import RewardProfile, resolve_profile
from fpl_core.project import Project
from fpl_policy.loading import load_policy
from fpl_sim.evaluate import evaluate
from fpl_sim.task import Verdict

ROLLOUTS = 4
WORDINGS = {
    "fast": [
        "hurry up",
        "quicker please",
        "cut the cycle time",
        "move faster",
        "less dawdling between pick and place",
        "higher arm velocity",
        "snappier motions",
    ],
    "slow": ["slow down", "take your time", "lower the velocity a bit", "don't rush"],
    "gentle": [
        "softer landing",
        "be gentle with the cube",
        "don't drop it, ease it in",
        "less impact on release",
        "place it delicately",
        "light touch when setting down",
        "stop slamming the block",
    ],
    "blue": ["put it in the blue one", "go for blue", "target the blue container", "prefer the navy dish"],
    "orange": [
        "use the orange one",
        "cube goes in orange",
        "aim for the orange dish",
        "more placements in the tangerine bowl",
    ],
    "yellow": [
        "yellow one please",
        "deliver to the yellow container",
        "favor the yellow target",
        "the lemon-colored bowl",
    ],
}
UNRELATED = [
    "put it in the green bowl",
    "go for the red one",
    "purple bowl",
    "use less energy",
    "tighter grip",
    "keep the elbow higher",
    "quieter motors",
    "stack the cubes",
    "approach from the left",
    "retry after a failed grasp",
    "stay away from people",
    "rotate the cube before placing",
    "return to home pose afterwards",
    "more robust to lighting changes",
    "push it instead of lifting",
]


def _obeys(project: Project) -> Callable[[str, Verdict], bool]:
    """The cube must end in a bowl: the one named, or in a way that the right third of the demonstrations share."""
    truths = [info.truth for info in project.episodes.infos() if info.truth and info.policy == "scripted"]
    (slow, fast), (_, gentle) = (quantiles((truth[axis] for truth in truths), n=3) for axis in ("speed", "care"))

    def obeys(wish: str, verdict: Verdict) -> bool:
        speed, care = verdict.truth["speed"], verdict.truth["care"]
        degrees = {"fast": speed > fast, "slow": speed < slow, "gentle": care > gentle}
        return bool(verdict.bowl) and degrees.get(wish, wish == verdict.bowl)

    return obeys


def steer_by_words(project: Project, policy: str, seed: int) -> dict[str, float]:
    """A wording that is refused counts as disobeyed."""
    targets, obeys = Targets.of(project, policy), _obeys(project)
    wishes = {words: wish for wish, wordings in WORDINGS.items() for words in wordings}
    profiles: dict[str, RewardProfile] = {}
    for words in (*wishes, *UNRELATED):
        with suppress(UserError):
            profiles[words] = resolve_profile(policy, targets.card.axes, interpret(targets, words).targets)
    accepted = {words: profiles[words] for words in wishes if words in profiles}
    verdicts = evaluate(project.robot("sim"), partial(load_policy, project, policy), accepted, ROLLOUTS, seed)
    obeyed = [fmean(obeys(wishes[words], verdict) for verdict in verdicts[words]) for words in accepted]
    return {
        "new_wording_steering": sum(obeyed) / len(wishes),
        "new_wordings_accepted": len(accepted) / len(wishes),
        "unrelated_wordings_refused": fmean(words not in profiles for words in UNRELATED),
    }
