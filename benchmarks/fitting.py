"""A reward model's training and scoring, on episodes that are in memory and in no project."""

from collections.abc import Mapping, Sequence

import numpy as np

from fpl_core.judgement import Clip
from fpl_learn.training import Schedule
from fpl_reward.backbone import Backbone, Encoded
from fpl_reward.bradley_terry import fit_comparisons, learn_uncertainty
from fpl_reward.comparisons import Comparison


def fitted_scores(
    backbone: Backbone, clips: Mapping[Clip, Encoded], pairs: Sequence[Comparison], schedule: Schedule
) -> tuple[np.ndarray, np.ndarray]:
    """Every clip's raw scores and their uncertainties, each (clips, the backbone's questions)."""
    fit_comparisons(backbone, clips, pairs, schedule)
    learn_uncertainty(backbone, lambda some: (clips[clip] for clip in some), pairs)
    traces = backbone.encoded_traces(list(clips.values()), backbone.config.questions)
    scores = np.array([[(trace.total, trace.uncertainty) for trace in row] for row in traces])
    return scores[..., 0], scores[..., 1]
