"""Scores as a table: one row per episode and axis."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fpl_core.axes import AxisScore
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.judging.judgement_files import as_text
from fpl_core.store.files import write_whole

_COLUMNS = ("episode", "axis", "model", "raw", "z", "uncertainty", "task", "duration_s", "held_out")


def check_score_file(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise UserError(f"{path} must end in .csv or .parquet.")
    if path.exists():
        raise UserError(f"{path} exists, and is never overwritten. Choose another name.")


def score_rows(scores: Sequence[AxisScore], infos: Mapping[str, EpisodeInfo]) -> list[dict[str, Any]]:
    return [
        score.to_json()
        | {
            "uncertainty": None if math.isnan(score.uncertainty) else score.uncertainty,
            **{name: getattr(infos[score.episode], name) for name in ("task", "duration_s", "held_out")},
        }
        for score in scores
    ]


def write_scores(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Parquet also gets each trace and its times, as lists."""
    check_score_file(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() == ".csv":
        text = io.StringIO()
        csv.writer(text).writerows([_COLUMNS, *([as_text(row[name]) for name in _COLUMNS] for row in rows)])
        write_whole(path, text.getvalue().encode())
        return
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table({name: [row[name] for row in rows] for name in (*_COLUMNS, "trace", "times")})
    pq.write_table(table, data := io.BytesIO())
    write_whole(path, data.getvalue())
