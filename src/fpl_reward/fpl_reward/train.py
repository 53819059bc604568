"""From a project's judgements to a stored reward model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from fpl_core.axes import Axis, AxisScale
from fpl_core.documents import parse
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.judgement import Clip
from fpl_core.progress import note, track
from fpl_core.project import Project
from fpl_learn.frames import Spill
from fpl_learn.training import Schedule, best_device
from fpl_reward.accuracy import accuracy_per_question
from fpl_reward.backbone import Backbone, Encoded
from fpl_reward.bradley_terry import fit_comparisons
from fpl_reward.card import COMPACT, DEFAULT_BACKBONE, CompactConfig, Inputs, Layout, RewardAxis, RewardCard
from fpl_reward.compact import CompactBackbone
from fpl_reward.comparisons import Comparison, clips_of, project_comparisons

COMPACT_SCHEDULE = Schedule(steps=600, batch_size=16, learning_rate=3e-3, weight_decay=0.05)
VLM_SCHEDULE = Schedule(steps=2000, batch_size=8, learning_rate=1e-5)


@dataclass(frozen=True, slots=True)
class RewardRecipe:
    """What to train. None stands for the backbone's default."""

    backbone: str | None = None
    name: str | None = None
    inputs: Inputs = "both"
    layout: Layout | None = None
    image_size: int | None = None
    period_s: float | None = None
    steps: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    hold_out: bool = True
    seed: int = 0
    annotator: str | None = None

    def given(self, *names: str) -> dict[str, object]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def schedule(self) -> Schedule:
        default = COMPACT_SCHEDULE if self.backbone == COMPACT else VLM_SCHEDULE
        return default.changed(
            steps=self.steps, batch_size=self.batch_size, learning_rate=self.learning_rate, seed=self.seed
        )


def train_reward(project: Project, recipe: RewardRecipe) -> RewardCard:
    if recipe.backbone is None and not torch.cuda.is_available():
        raise UserError(
            f"The default backbone, {DEFAULT_BACKBONE}, needs a GPU and there is none. "
            "Use `--backbone compact`, which trains in seconds on a CPU."
        )
    name, schedule = project.models.free_name("reward", recipe.name), recipe.schedule()
    infos = {info.id: info for info in project.episodes.infos()}
    training, held_out = _split(project_comparisons(project, recipe.annotator), infos, recipe.hold_out)
    counts = Counter(question for pair in training for question in pair.questions)
    questions = list(counts)

    judged = clips_of([*training, *held_out])
    backbone = new_backbone(recipe, [infos[episode] for episode, _ in judged], questions)
    readable = [info.id for info in infos.values() if backbone.config.can_read(info)]
    clips = _encode(project, backbone, dict.fromkeys([*judged, *((episode, None) for episode in readable)]))
    losses = fit_comparisons(backbone, clips, training, schedule)

    traces = dict(zip(clips, backbone.encoded_traces(list(clips.values()), questions), strict=True))
    accuracy = accuracy_per_question(held_out, questions, traces)
    totals = np.array([[trace.total for trace in traces[episode, None]] for episode in readable])
    axes = tuple(
        RewardAxis(
            **Axis.from_wording(question).model_dump(),
            scale=AxisScale.of(totals[:, column]),
            judgements=counts[question],
            held_out=accuracy.get(question),
        )
        for column, question in enumerate(questions)
    )
    facts = schedule.model_dump() | {"pairs": len(training), "final_loss": float(np.mean(losses[-20:]))}
    learned = tuple(dict.fromkeys(infos[episode].recording for episode, _ in clips_of(training)))
    card = RewardCard(
        name=name, backbone=backbone.config, axes=axes, episodes=tuple(readable), trained_on=learned, training=facts
    )
    return project.models.add(card, backbone.save)


def new_backbone(recipe: RewardRecipe, episodes: Sequence[EpisodeInfo], questions: Sequence[str]) -> Backbone:
    """An untrained backbone with an input for everything that `episodes` hold."""
    torch.manual_seed(recipe.seed)
    cameras = sorted({camera for info in episodes for camera in info.cameras})
    sampling = recipe.given("image_size", "period_s")
    if recipe.backbone != COMPACT:
        from fpl_reward.vlm.backbone import VlmBackbone

        if recipe.inputs == "state":
            raise UserError("A vision-language model reads pictures only. Use `--backbone compact` for state.")
        base = recipe.backbone or DEFAULT_BACKBONE
        return VlmBackbone.pretrained(base, recipe.layout, {"cameras": cameras, **sampling}).to(best_device())
    with_state = episodes if recipe.inputs != "pixels" else []
    inputs = {
        "cameras": cameras if recipe.inputs != "state" else [],
        "arm": any(info.joint_names for info in with_state),
        "state_names": list(dict.fromkeys(name for info in with_state for name in info.state_names)),
    }
    return CompactBackbone(parse(CompactConfig, {**inputs, **sampling, "questions": questions}, "The backbone"))


def _split(
    pairs: Sequence[Comparison], infos: dict[str, EpisodeInfo], hold_out: bool
) -> tuple[list[Comparison], list[Comparison]]:
    """Pairs to train on, and pairs to test on. The two share no episode."""
    if not pairs:
        raise UserError("There are no judgements to learn from. Add some with `fpl judgements import`.")
    if missing := sorted({episode for episode, _ in clips_of(pairs)} - infos.keys()):
        raise UserError(f"{len(missing)} judged episodes are missing, such as {missing[0]}. Copy them into episodes/.")
    sides: list[list[Comparison]] = [[], [], []]
    for pair in pairs:
        sides[hold_out * (infos[pair.a[0]].held_out + infos[pair.b[0]].held_out)].append(pair)
    training, mixed, held_out = sides
    if not training:
        raise UserError("Every judged pair has a held-out episode. Judge more, or pass --no-hold-out.")
    if mixed:
        note(f"{len(mixed)} pairs with one held-out episode are left out; --no-hold-out trains on all pairs.")
    return training, held_out


def _encode(project: Project, backbone: Backbone, clips: Iterable[Clip]) -> dict[Clip, Encoded]:
    spill, encoded = Spill(project.cache), {}
    for clip in track(list(clips), "Reading episodes"):
        whole = backbone.encode(project.episodes.load_clip(clip))
        spill.add(whole.vision)
        encoded[clip] = replace(whole, vision=np.empty(0))
    return {
        clip: replace(rest, vision=vision) for (clip, rest), vision in zip(encoded.items(), spill.arrays(), strict=True)
    }
