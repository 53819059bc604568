"""Scoring many clips, in one process or shared between those that torchrun started."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from fpl_core.axes import Trace
from fpl_core.judgement import Clip
from fpl_core.progress import track
from fpl_learn.processes import from_all, is_main, process_count, process_index
from fpl_reward.backbone import Encoded, RewardModel
from fpl_reward.score_cache import trace_from_row, trace_to_row

Fetch = Callable[[Sequence[Clip]], Iterator[Encoded]]


def sweep(
    backbone: RewardModel, fetch: Fetch, clips: Sequence[Clip], questions: Sequence[str], together: bool = True
) -> Iterator[list[Trace]]:
    """Each clip's traces, in order. With `together`, every process must call this, and each gets them all."""
    count, index = (process_count(), process_index()) if together else (1, 0)
    mine = fetch(clips[index::count])
    rounds = range(0, len(clips), count * backbone.scoring_batch)
    for _ in track(rounds, "Scoring") if len(rounds) > 1 and is_main() else rounds:
        rows = backbone.encoded_traces(list(islice(mine, backbone.scoring_batch)), questions)
        yield from rows if count == 1 else _exchanged(rows)


def _exchanged(rows: list[list[Trace]]) -> Iterator[list[Trace]]:
    shares = from_all([list(map(trace_to_row, row)) for row in rows])
    for number in range(sum(map(len, shares))):
        yield [trace_from_row(*each) for each in shares[number % len(shares)][number // len(shares)]]
