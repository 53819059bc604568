"""From a project's demonstrations to a stored reward model."""

from collections.abc import Sequence

import numpy as np
import torch

from fpl_core.axes import Axis, AxisScale
from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_learn.processes import is_main
from fpl_reward.card import RewardAxis, RewardCard
from fpl_reward.demonstration.backbone import DemonstrationBackbone, encoded
from fpl_reward.demonstration.config import DemonstrationConfig, Method
from fpl_reward.demonstration.learning import Examples, learn_cost, path_costs, schedule_for
from fpl_reward.demonstration.paths import WAYPOINTS, direct
from fpl_reward.demonstration.store import Demonstration, Demonstrations
from fpl_reward.demonstration.takes import Takes, read_takes
from fpl_reward.demonstration.wording import lone_distance
from fpl_reward.features import FeatureCache
from fpl_reward.scoring import MAX_AXES
from fpl_reward.sweeps import sweep

LEAST_SPREAD = 0.01
"""Of the costs of a scene's paths. A constant cost satisfies the masking loss too."""
FEW_DEMONSTRATIONS = 5
POOR_FIT = 0.7


def train_demonstration(
    project: Project,
    method: Method = "masked",
    name: str | None = None,
    robot: str | None = None,
    **changes: float | None,
) -> RewardCard:
    """`changes` are to the schedule, such as `steps` and `seed`."""
    name = project.models.free_name("reward", name)
    if not (demonstrations := Demonstrations(project).all()):
        raise UserError('There are no demonstrations. Name some with `fpl demonstrations add "SENTENCE" EPISODE...`.')
    schedule = schedule_for(len(demonstrations)).changed(**changes)
    takes = read_takes(project, demonstrations, robot)
    config = _config(project, method, demonstrations, takes)
    rows = np.array([config.questions.index(each.instruction) for each in demonstrations])
    examples = Examples.of(takes.layout, takes.paths, takes.places, rows, schedule.seed)
    backbone = DemonstrationBackbone(config, learn_cost(config, examples, schedule)).eval()
    warnings = [_warnings(backbone, text, examples.states[rows == row]) for row, text in enumerate(config.questions)]
    _learn_uncertainty(backbone, takes, rows)

    readable = [info.id for info in project.episodes.infos() if config.can_read(info)]
    traces = sweep(
        backbone, FeatureCache(project, backbone).encoded, [(each, None) for each in readable], config.questions
    )
    totals = np.array([[trace.total for trace in row] for row in traces])
    axes = tuple(
        RewardAxis(
            **Axis.from_wording(question).model_dump(),
            scale=AxisScale.of(totals[:, row]),
            judgements=int((rows == row).sum()),
            held_out=None,
            warnings=warnings[row],
        )
        for row, question in enumerate(config.questions)
    )
    card = RewardCard(
        name=name,
        kind="demonstration",
        backbone=config,
        axes=axes,
        episodes=tuple(readable),
        trained_on=tuple(dict.fromkeys(info.recording for info in takes.infos)),
        training=schedule.model_dump(),
    )
    return project.models.add(card, backbone.save) if is_main() else card


def _config(
    project: Project, method: Method, demonstrations: Sequence[Demonstration], takes: Takes
) -> DemonstrationConfig:
    questions, masks = sorted({each.instruction for each in demonstrations}), Demonstrations(project).masks()
    if len(questions) > MAX_AXES:
        raise UserError(f"{len(questions)} instructions are more than the limit of {MAX_AXES} for one model.")
    for question in questions:
        if question not in masks:
            raise UserError(f'"{question}" has no mask. Make one with `fpl demonstrations mask`.')
        for entry in sorted(set(masks[question].kept) - set(takes.layout.names)):
            thing = entry.partition(".")[0]
            raise UserError(
                f'The mask of "{question}" keeps {entry}, which episode {takes.lacking.get(thing, takes.infos[0].id)} '
                f"lacks. Add that episode again with --at {thing}=X,Y,Z, or change the mask."
            )
    return DemonstrationConfig(
        method=method,
        layout=takes.layout,
        questions=tuple(questions),
        masks=tuple(masks[question].kept for question in questions),
        fixed={name: place for name, place in project.settings.objects.items() if _fits(takes, name, place)},
        placed={each.episode: each.places for each in demonstrations},
        simulated=all(info.simulated for info in takes.infos),
    )


def _fits(takes: Takes, name: str, place: Sequence[float]) -> bool:
    return name in takes.places and takes.places[name].shape[-1] == len(place)


def _warnings(backbone: DemonstrationBackbone, question: str, states: np.ndarray) -> tuple[str, ...]:
    """From the states (demonstrations, paths, waypoints, entries) of one instruction."""
    flat = states.reshape(-1, *states.shape[2:])
    costs = path_costs(backbone.network, backbone.config, flat, [question]).reshape(states.shape[:2])
    if costs.std(axis=1).mean() < LEAST_SPREAD:
        raise UserError(
            f'All paths cost the same under "{question}", so nothing was saved. Check that its mask keeps what the '
            "demonstrations vary, or train for more --steps."
        )
    found, beaten = [], (costs[:, :1] < costs[:, 1:]).mean()
    if len(states) < FEW_DEMONSTRATIONS:
        found.append(f"few demonstrations; show it at least {FEW_DEMONSTRATIONS} times, in different scenes")
    if beaten < POOR_FIT:
        found.append(f"its demonstrations beat only {beaten:.0%} of other paths; check them, and the mask")
    distances = backbone.config.layout.distances(states[:, :2])
    if lone := lone_distance(question, distances):
        shown, straight = distances[lone[0]].mean(axis=(0, 2))
        if lone[1] * (shown - straight) < 0:
            found.append("its demonstrations do the opposite, against the direct path; check the object's place")
    return tuple(found)


def _learn_uncertainty(backbone: DemonstrationBackbone, takes: Takes, rows: np.ndarray) -> None:
    """Each demonstration counts as one judged pair: itself against the direct path."""
    sketches = [
        backbone.sketch(encoded(np.arange(WAYPOINTS), path, states)).sum(dim=0)
        for paths in (takes.paths, direct(takes.paths[:, 0], takes.paths[:, -1]))
        for path, states in zip(paths, takes.layout.states(paths, takes.places), strict=True)
    ]
    pairs = [torch.from_numpy(np.flatnonzero(rows == row)[:, None] + [0, len(rows)]) for row in np.unique(rows)]
    backbone.uncertainty.learn(torch.stack(sketches), pairs)
