"""Writing so that a kill leaves the whole of something or none of it."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

from fpl_core.documents import now
from fpl_core.errors import UserError


def unique_name() -> str:
    """Sorts by time (UTC), and does not collide with a name made on another machine."""
    return f"{now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_json(path: Path, document: BaseModel) -> None:
    write_whole(path, document.model_dump_json(indent=1).encode() + b"\n")


def write_whole(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        draft.write_bytes(data)
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def publish_folder(draft: Path, folder: Path) -> None:
    """Give a finished folder its final name. What is there already is never replaced."""
    for path in [*draft.rglob("*"), draft]:
        sync(path)
    try:
        draft.rename(folder)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            raise UserError(f"{folder} exists, and is never overwritten. Choose another name.") from None
        raise
    sync(folder.parent)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A hidden folder to fill, which becomes `folder` if the block succeeds."""
    draft = folder.with_name(f".draft-{secrets.token_hex(6)}")
    draft.mkdir(parents=True)
    try:
        yield draft
        publish_folder(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def folders_with(parent: Path, file_name: str) -> list[str]:
    """Names of the finished folders under `parent`."""
    names = (entry.name for entry in os.scandir(parent)) if parent.is_dir() else ()
    return sorted(name for name in names if name[0] != "." and os.access(f"{parent}/{name}/{file_name}", os.F_OK))
