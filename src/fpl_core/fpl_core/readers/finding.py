"""Finding recordings under a path, and telling which kind each is."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from fpl_core.bags.messages import NANOSECONDS
from fpl_core.bags.storage import METADATA_FILE, Bag, bag_name, storage_files
from fpl_core.errors import UserError
from fpl_core.readers.native import AnyBag
from fpl_core.readers.source import TRAJECTORY_FILE, ImportOptions, Source
from fpl_core.readers.video import VIDEO_SUFFIXES, VideoSource
from fpl_core.store.episodes import INFO_FILE

MAX_DEPTH = 32
_LEROBOT_INFO = "meta/info.json"
_HDF5_SUFFIXES = (".hdf5", ".h5")
KINDS = "a bag, a LeRobot dataset, a DROID folder, an FPL HDF5 file or a video"


def is_labels(path: Path) -> bool:
    return bool(re.fullmatch(r"preference(_.*)?\.json", path.name))


def find_recordings(path: Path, depth: int = 0) -> Iterator[Path]:
    """`path` itself, or the recordings and label files at any depth in it."""
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if depth > MAX_DEPTH:
        raise UserError(f"{path} is more than {MAX_DEPTH} folders deep. Name a folder nearer to the recordings.")
    if path.name in (METADATA_FILE, INFO_FILE, TRAJECTORY_FILE):
        yield path.parent
    elif not os.access(path, os.R_OK | os.X_OK) or not path.is_dir() or _is_whole(path):
        yield path
    else:
        files = storage_files(path)
        yield from [path] if _is_one_bag(path, files) else files
        for child in sorted(path.iterdir()):
            if child.name.startswith(".") or (child.name == "cache" and (path / "fpl.yaml").exists()):
                continue
            if child.is_dir() and not _leads_back(child):
                yield from find_recordings(child, depth + 1)
            elif child.is_file() and _is_wanted(child):
                yield child


def _is_whole(folder: Path) -> bool:
    """Whether all that the folder holds belongs to one recording, such as a video made from a bag."""
    if (folder / METADATA_FILE).exists():
        return len(set(map(bag_name, storage_files(folder)))) == 1
    return (folder / _LEROBOT_INFO).exists() or (folder / TRAJECTORY_FILE).exists()


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and any(p.resolve().is_relative_to(folder.resolve()) for p in folder.parents[:MAX_DEPTH])


def _is_wanted(file: Path) -> bool:
    """The FPL release keeps a video and a larger copy beside each rollout, and neither is another episode."""
    rollout = file.with_name(f"{file.stem.removesuffix('_large')}.hdf5")
    is_twin = file != rollout and rollout.exists()
    return is_labels(file) or (file.suffix.lower() in (*VIDEO_SUFFIXES, *_HDF5_SUFFIXES) and not is_twin)


def _is_one_bag(folder: Path, files: list[Path]) -> bool:
    """NAME_0 and NAME_1 may be the parts of a bag, or separate attempts. Parts follow on without a break."""
    names = {bag_name(file) for file in files}
    if len(names) != 1:
        return False
    is_rosbag2 = ".bag" not in files[0].suffixes
    return (is_rosbag2 and folder.resolve().name in names) or any(_follows(*pair) for pair in pairwise(files))


def _follows(earlier: Path, later: Path) -> bool:
    try:
        times, first = np.sort(np.fromiter((r.time_ns for r in Bag(earlier)), np.int64)), next(iter(Bag(later)), None)
    except (UserError, OSError):
        return False  # Taken one by one, the bad file is reported and the others come in.
    usual_pause = max(NANOSECONDS / 2, 2 * np.median(np.diff(times))) if len(times) > 1 else NANOSECONDS / 2
    return bool(len(times) and (first is None or abs(first.time_ns - times[-1]) <= usual_pause))


def open_sources(path: Path, options: ImportOptions) -> list[Source]:
    """The episodes of one recording. The slower libraries load only for their own formats."""
    if (path / _LEROBOT_INFO).exists():
        from fpl_core.readers.lerobot import lerobot_sources

        return lerobot_sources(path, options)
    if (path / TRAJECTORY_FILE).exists():
        from fpl_core.readers.droid import DroidSource

        return [DroidSource(path, options)]
    if path.is_file() and path.suffix.lower() in _HDF5_SUFFIXES:
        from fpl_core.readers.fpl_release import release_sources

        return release_sources(path, options)
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        return [VideoSource(path, options)]
    if storage_files(path):
        return [AnyBag(path, options)]
    raise UserError(f"{path} is not {KINDS} ({', '.join(VIDEO_SUFFIXES)}).")


def one_recording(path: Path) -> Path:
    found = [recording for recording in find_recordings(path) if not is_labels(recording)]
    if not found:
        raise UserError(f"{path} does not hold {KINDS}.")
    if len(found) > 1:
        raise UserError(f"{path} holds {len(found)} recordings. Name one, such as {found[0]}, or import them all.")
    return found[0]
