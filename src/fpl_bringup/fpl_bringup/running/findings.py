"""The result of one of `fpl doctor`'s checks."""

from dataclasses import dataclass
from typing import Literal

from fpl_core.errors import UserError


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    status: Literal["ok", "note", "fail"]
    detail: str
    cure: str = ""

    @classmethod
    def from_error(cls, check: str, error: UserError) -> "Finding":
        """An error's last sentence is its cure."""
        detail, _, cure = str(error).rpartition(". ")
        return cls(check, "fail", f"{detail}." if detail else cure, cure if detail else "")
