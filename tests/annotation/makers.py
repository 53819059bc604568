"""Scripted episodes and judges."""

import time

import numpy as np

from fpl_core.episode import EpisodeInfo
from fpl_core.judgement import Judgement


def info(name, **facts):
    return EpisodeInfo(**{"id": name, "recording": name, "task": "a task", "source": "sim", **facts})


TRAINING = [name for index in range(300) if not info(name := f"e{index:03d}").held_out]
A, B, C = TRAINING[:3]


def said(a, b, winner, axis="speed", annotator="sam"):
    return Judgement(episode_a=a, episode_b=b, axis=axis, winner=winner, annotator=annotator)


def answers(annotator, right, count, seed, axis="speed", episodes=40):
    """Random pairs. The later episode is the better one, and is named with the chance `right`."""
    rng = np.random.default_rng(seed)
    pairs = (rng.choice(TRAINING[:episodes], 2, replace=False).tolist() for _ in range(count))
    return [said(a, b, "a" if (a > b) == (rng.random() < right) else "b", axis, annotator) for a, b in pairs]


def put(client, winner, axis="speed", annotator="sam", a=A, b=B, **options):
    answer = {"annotator": annotator, "a": a, "b": b, "axis": axis, "winner": winner}
    return client.put("/api/answer", json=answer, **options)


def eventually(look):
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.03)
    return found
