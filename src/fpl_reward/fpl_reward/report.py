"""An evaluation as one HTML file that needs nothing beside it."""

import base64
from pathlib import Path

import jinja2
import numpy as np

from fpl_core.axes import Trace
from fpl_core.judgement import Clip
from fpl_core.pictures.previews import to_mp4
from fpl_core.project import Project
from fpl_core.store.files import write_whole
from fpl_reward.accuracy import Outcome
from fpl_reward.card import RewardCard
from fpl_reward.evaluation import Evaluation

VIDEO_FRAMES = 300
"""A longer episode keeps its length and loses frames."""


def write_report(project: Project, card: RewardCard, evaluation: Evaluation, path: Path) -> None:
    template = (Path(__file__).parent / "templates" / "evaluation.html").read_text()
    page = jinja2.Template(template, autoescape=True).render(
        card=card,
        axes=evaluation.axes,
        annotators=sorted({name for axis in evaluation.axes.values() for name in axis.annotators}),
        mistakes=[_shown(project, card, mistake) for mistake in evaluation.mistakes],
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, page.encode())


def _shown(project: Project, card: RewardCard, mistake: Outcome) -> dict[str, object]:
    """Both traces are drawn to one scale, in a box of 100 by 30."""
    scale = next(axis.scale for axis in card.axes if axis.question == mistake.question)
    values = np.concatenate([mistake.won.values, mistake.lost.values, [0.0]])
    low, high = values.min(), values.max() + 1e-9
    seconds = max(mistake.won.times[-1], mistake.lost.times[-1], 1e-9)

    def side(clip: Clip, trace: Trace) -> dict[str, object]:
        points = zip(100 * trace.times / seconds, 30 * (high - trace.values) / (high - low), strict=True)
        return {
            "episode": clip[0],
            "z": scale.z(trace.total),
            "uncertainty": trace.uncertainty,
            "video": _video(project, clip),
            "points": " ".join(f"{x:.2f},{y:.2f}" for x, y in points),
        }

    sides = [side(mistake.winner, mistake.won), side(mistake.loser, mistake.lost)]
    return {"question": mistake.question, "sides": sides, "zero": 30 * high / (high - low), "seconds": seconds}


def _video(project: Project, clip: Clip) -> str:
    episode = project.episodes.load_clip(clip)
    if not episode.frames:
        return ""
    if len(episode) > VIDEO_FRAMES:
        episode = episode.every(episode.info.duration_s / VIDEO_FRAMES)
    return base64.b64encode(to_mp4(episode)).decode()
