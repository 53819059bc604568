"""What the annotation app borrows from other packages, where they are installed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np

from fpl_annotation.scores import Scoring
from fpl_annotation.server import Extras
from fpl_core.errors import UserError, reason_for
from fpl_core.project import Project


def open_scoring(project: Project, model: str) -> Scoring:
    from fpl_reward import scoring

    return scoring.Scoring(project, model)


@cache
def embed(wording: str) -> np.ndarray:
    try:
        from fpl_learn.sentences import embed_sentence

        return embed_sentence(wording).numpy()
    except ImportError as error:
        raise UserError(reason_for(error)) from None


@contextmanager
def extras(scores: bool, model: str | None, live: bool, namespace: str, time_limit: float) -> Iterator[Extras]:
    with ExitStack() as stack:
        robot = None
        if live:
            from fpl_bringup.nodes.live import live_robot

            robot = stack.enter_context(live_robot(namespace, time_limit))
        yield Extras(open_scoring if scores else None, model, embed, robot)
