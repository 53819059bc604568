"""The demo's report: one HTML file that needs nothing beside it, and one picture."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure

from fpl_bringup.demo.results import DemoResult, LiveEpisode
from fpl_core.pictures.images import decode_jpeg
from fpl_core.pictures.previews import to_mp4
from fpl_core.project import Project
from fpl_core.store.files import write_whole
from fpl_reward.scoring import Scoring

COLOURS = {
    "blue_bowl": "#2659f2",
    "orange_bowl": "#ff7314",
    "yellow_bowl": "#d4b800",
    "speed": "#222",
    "care": "#1a9e5c",
}
FILM_FRAMES = 6


def write_report(project: Project, result: DemoResult) -> None:
    scoring = Scoring(project)
    shown = [
        {
            "live": live,
            "video": base64.b64encode(to_mp4(project.episodes.load(live.episode), 256)).decode(),
            "traces": base64.b64encode(_traces(scoring, live.episode)).decode(),
        }
        for live in result.live
    ]
    template = (Path(__file__).parents[1] / "templates" / "demo.html").read_text()
    commands = result.next_commands(project.root.name)
    page = jinja2.Template(template, autoescape=True).render(result=result, shown=shown, commands=commands)
    write_whole(result.report, page.encode())
    write_whole(project.root / "steering.png", _film_strips(project, result.live))


def _saved(figure: Figure, kind: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=100)
    return picture.getvalue()


def _traces(scoring: Scoring, episode: str) -> bytes:
    figure = Figure((4.6, 2.4), layout="constrained")
    plot = figure.subplots()
    for score, axis in zip(scoring.score([episode]), scoring.card.axes, strict=True):
        so_far = (score.trace.values.cumsum() - axis.scale.mean) / axis.scale.std
        plot.plot(score.trace.times, so_far, color=COLOURS[score.axis], label=axis.question)
    plot.set(xlabel="seconds", ylabel="z-score so far")
    plot.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    return _saved(figure, "svg")


def _film_strips(project: Project, live: Sequence[LiveEpisode]) -> bytes:
    """One row per live episode."""
    figure = Figure((9.6, 1.85 * len(live)), layout="constrained")
    for row, shown in zip(figure.subfigures(len(live), squeeze=False)[:, 0], live, strict=True):
        episode = project.episodes.load(shown.episode)
        asked = "   ".join(f"{name} {value}" for name, value in shown.parameters.items())
        row.suptitle(
            f"{asked}   →   {shown.bowl or 'no'} bowl in {shown.seconds:.1f} s",
            x=0.005,
            ha="left",
            family="monospace",
            size=10,
        )
        steps = np.linspace(0, len(episode) - 1, FILM_FRAMES).round().astype(int)
        for plot, step in zip(row.subplots(1, FILM_FRAMES), steps, strict=True):
            plot.imshow(decode_jpeg(episode.frames["exterior"][step]), interpolation="lanczos")
            plot.text(4, 12, f"{episode.times[step]:.1f} s", color="white", size=8)
            plot.set_axis_off()
    return _saved(figure, "png")
