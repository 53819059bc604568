"""Completing a vague instruction from how its demonstrations differ from the direct path."""

from dataclasses import dataclass

import numpy as np

from fpl_core.errors import UserError
from fpl_reward.demonstration.paths import BEND_SHAPE, bent, direct
from fpl_reward.demonstration.state import Layout, Whereabouts
from fpl_reward.demonstration.wording import AWAY, Sentence, bare, mentions, sentences, spelled

DETOURS = 64


@dataclass(frozen=True, slots=True)
class Difference:
    """How much farther from an object the demonstrations stayed than the direct path would have."""

    metres: float
    strength: float
    """In units of how much random detours change that distance."""


def differences(layout: Layout, paths: np.ndarray, places: Whereabouts) -> dict[str, Difference]:
    """For paths (demonstrations, waypoints, 7), and places that broadcast against them."""
    lines = direct(paths[:, 0], paths[:, -1])
    detours = bent(lines, np.random.default_rng(0).normal(size=(DETOURS, len(paths), *BEND_SHAPE)))
    found = {}
    for name, distances in layout.distances(layout.states(np.vstack([[paths, lines], detours]), places)).items():
        means = distances.mean(axis=-1)
        gain = float((means[0] - means[1]).mean())
        found[name] = Difference(gain, gain / max(float(means[2:].std(axis=0).mean()), 1e-6))
    return found


def is_vague(sentence: Sentence, layout: Layout) -> bool:
    """Whether it leaves out the object ("stay away") or the relation ("the laptop")."""
    return sentence.subject in ("", "it", "there") or bare(sentence.preference).replace(" ", "_") in layout.objects


def clarified(instruction: str, layout: Layout, found: dict[str, Difference]) -> str:
    parts = sentences(instruction)
    clear = [sentence for sentence in parts if not is_vague(sentence, layout)]
    for vague in sorted((each for each in parts if each not in clear), key=lambda each: each.subject is not None):
        taken = {sentence.subject for sentence in clear}
        if vague.subject is None:
            name = max(mentions(vague.preference, layout.objects), key=len)
            sign = 1 if found[name].metres > 0 else -1
        elif free := [name for name in layout.objects if name.replace("_", " ") not in taken]:
            name, sign = max(free, key=lambda name: vague.sign * found[name].strength), vague.sign
        else:
            raise UserError(f'"{vague}" names no object, and none is left that it could mean. Name the object.')
        clear.append(Sentence(AWAY + name.replace("_", " "), sign))
    return spelled(clear)
