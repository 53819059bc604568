"""openpi's quantile normalisation of states and actions, and the file that holds its statistics."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, model_validator

from fpl_core.actions import ACTION_WIDTH
from fpl_core.documents import Document, parse, read_json
from fpl_core.errors import UserError

STATISTICS_FILE = "norm_stats.json"
MAX_FILE_BYTES = 2**20
MIN_RANGE = 1e-3
"""A narrower range would blow the smallest change up into a huge input or loss."""


class Quantiles(Document):
    """The 1st and 99th percentile of seven joints and the gripper, which map to -1 and 1. Nothing is clipped."""

    q01: tuple[float, ...] = Field(min_length=ACTION_WIDTH, max_length=ACTION_WIDTH)
    q99: tuple[float, ...] = Field(min_length=ACTION_WIDTH, max_length=ACTION_WIDTH)

    @model_validator(mode="after")
    def _has_range(self) -> "Quantiles":
        if (narrow := np.flatnonzero(self._range < MIN_RANGE)).size:
            raise ValueError(f"q99 is not above q01 in column {narrow[0] + 1}. Use the statistics of the base weights")
        return self

    @classmethod
    def of(cls, rows: np.ndarray) -> "Quantiles":
        low, high = np.quantile(rows, [0.01, 0.99], axis=0)
        margin = np.maximum(0.05 - (high - low), 0) / 2
        return cls(q01=(low - margin).tolist(), q99=(high + margin).tolist())

    @property
    def _range(self) -> np.ndarray:
        return np.subtract(self.q99, self.q01) + 1e-6

    def normalise(self, values: np.ndarray) -> np.ndarray:
        return 2 * (values - np.array(self.q01)) / self._range - 1

    def restore(self, values: np.ndarray) -> np.ndarray:
        return (values + 1) * self._range / 2 + np.array(self.q01)


class _Columns(BaseModel):
    q01: list[FiniteFloat]
    q99: list[FiniteFloat]


class _File(BaseModel):
    norm_stats: dict[Literal["state", "actions"], _Columns]


class Statistics(Document):
    state: Quantiles
    actions: Quantiles

    @classmethod
    def read(cls, path: Path) -> "Statistics":
        """From openpi's file, whose rows may be padded to the model's width."""
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is over {MAX_FILE_BYTES // 2**20} MiB, so it is no {STATISTICS_FILE} of openpi's.")
        found = read_json(_File, path).norm_stats
        cut = {name: {key: row[:ACTION_WIDTH] for key, row in columns} for name, columns in found.items()}
        return parse(cls, cut, path)

    def write(self, path: Path) -> None:
        path.write_text(f'{{"norm_stats": {self.model_dump_json()}}}\n')
