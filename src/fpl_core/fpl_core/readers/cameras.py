"""Telling the exterior and the wrist camera from their names."""

import re
from collections.abc import Callable, Collection, Mapping

from fpl_core.errors import UserError, choices

_WRIST = re.compile("wrist|hand|gripper|eef|end_effector|zedm|zed_mini", re.IGNORECASE)
_TRANSPORT = re.compile(r"/(compressed|ffmpeg|foxglove|h264)$")


def only(candidates: Collection[str]) -> str | None:
    return next(iter(candidates)) if len(candidates) == 1 else None


def named(name: str, names: Collection[str]) -> str | None:
    """The one called `name`, with or without a leading slash, a namespace or a transport's ending."""
    plain = re.escape(name.strip("/"))
    patterns = (f"/?{plain}", f"(.*[/.])?{plain}", f"(.*[/.])?{plain}{_TRANSPORT.pattern}")
    matches = (only([other for other in names if re.fullmatch(pattern, other)]) for pattern in patterns)
    return next(filter(None, matches), None)


def chosen_cameras(names: Collection[str], wanted: Mapping[str, str]) -> dict[str, str]:
    """What the user asked for, checked against what there is."""
    chosen = {}
    for camera, name in wanted.items():
        if not re.fullmatch(r"[a-z][a-z0-9_]*", camera):
            raise UserError(f'"{camera}" cannot name a camera. Use a lower-case word such as exterior or wrist.')
        if not (found := named(name, names)):
            raise UserError(f"There is no colour camera on {name}. " + choices(name, names))
        chosen[camera] = found
    return chosen


def guess_cameras(names: Collection[str], rank: Callable[[str], int] = lambda _: 0) -> dict[str, str]:
    """Of two forms of one view, the first is taken. On each side, only those of the lowest rank count."""
    by_view: dict[str, str] = {}
    for name in names:
        by_view.setdefault(_TRANSPORT.sub("", name), name)
    views = [name for view, name in by_view.items() if not any(twin in by_view for twin in _preferred_twins(view))]
    wrists = [name for name in views if _WRIST.search(name)]
    sides = {"exterior": [name for name in views if name not in wrists], "wrist": wrists}
    sides = {side: [name for name in found if rank(name) == min(map(rank, found))] for side, found in sides.items()}
    if any(len(candidates) > 1 for candidates in sides.values()):
        raise UserError(
            f"Several cameras could be meant: {', '.join(sorted(views))}. "
            "Choose with `fpl import --camera exterior=NAME --camera wrist=NAME`."
        )
    return {camera: candidates[0] for camera, candidates in sides.items() if candidates}


def _preferred_twins(view: str) -> set[str]:
    """A stereo camera's left lens stands for it, and DROID's first exterior camera for the second."""
    twins = {view.replace("/right/image", "/left/image"), re.sub(r"(exterior(_image)?_)2", r"\g<1>1", view)}
    return twins - {view}
