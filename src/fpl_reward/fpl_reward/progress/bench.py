"""Testing on a folder in RoboRewardBench's layout: videos, and a metadata.jsonl with each one's task and level."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from pydantic import Field, field_validator

from fpl_core.documents import Document, parse
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.grades import COMPLETION, SUCCESS
from fpl_core.progress import track
from fpl_core.readers.source import ImportOptions, reading
from fpl_core.readers.video import VideoSource
from fpl_core.typed_files import json_rows
from fpl_reward.progress.errors import ErrorReport
from fpl_reward.progress.examples import MAX_TASK_CHARS
from fpl_reward.progress.model import ProgressModel
from fpl_reward.progress.recipe import outside_camera

METADATA = "metadata.jsonl"


class Row(Document):
    file_name: str
    task: str = Field(max_length=MAX_TASK_CHARS)
    reward: int = Field(ge=1, le=SUCCESS)

    @field_validator("file_name")
    @classmethod
    def _stays_inside(cls, name: str) -> str:
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise ValueError("it must be a path inside the folder")
        return str(path)

    @field_validator("reward", mode="before")
    @classmethod
    def _is_a_level(cls, reward: object) -> object:
        if isinstance(reward, bool):
            raise ValueError(f"give a level from 1 to {SUCCESS}, not true or false")
        return reward

    @property
    def source(self) -> str:
        return PurePosixPath(self.file_name).parts[0] if "/" in self.file_name else "."


def read_bench(folder: Path) -> tuple[Path, list[Row]]:
    """The folder of the videos, and their rows. Of a whole data set, the test split."""
    path = next((each for each in (folder / METADATA, folder / "test" / METADATA) if each.is_file()), None)
    if not path:
        raise UserError(f"{folder} has no {METADATA} or test/{METADATA}. Name a folder in RoboRewardBench's layout.")
    rows = []
    for number, fields in json_rows(path, Row.model_fields):
        where = f"{path}, line {number}"
        rows.append(parse(Row, fields, where))
        if not (path.parent / rows[-1].file_name).is_file():
            raise UserError(f"{where}: there is no video {rows[-1].file_name}. Fetch it, or remove the line.")
    if not rows:
        raise UserError(f"{path} is empty. Give it a line for each video.")
    return path.parent, rows


def bench_errors(model: ProgressModel, videos: Path, rows: list[Row]) -> ErrorReport:
    """A video that cannot be read ends the run: leaving it out would flatter the model."""
    tasks, levels = [model.config.instruction(COMPLETION.question, row.task) for row in rows], []
    info, options = EpisodeInfo(id="video", recording="", task="", source="video"), ImportOptions()
    for row, task in track(zip(rows, tasks, strict=True), "Grading", len(rows)):
        with reading(videos / row.file_name):
            video = VideoSource(videos / row.file_name, options).read(info)
            (frames,) = video.frames.values()
            encoded = model.encode(replace(video, frames={outside_camera(model.config.cameras): frames}))
        levels += [model.grades([encoded], [task])[0].level]
    return ErrorReport.of([row.source for row in rows], [row.reward for row in rows], levels)
