"""Testing on a folder in RoboRewardBench's layout: videos, and a metadata.jsonl with each one's task and level."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from pydantic import ConfigDict, Field, field_validator
from pydantic_core import from_json

from fpl_core.documents import Document, parse
from fpl_core.episode import EpisodeInfo
from fpl_core.errors import UserError
from fpl_core.grades import COMPLETION, SUCCESS
from fpl_core.progress import track
from fpl_core.readers.source import ImportOptions, reading
from fpl_core.readers.video import VideoSource
from fpl_reward.progress.errors import ErrorReport
from fpl_reward.progress.examples import MAX_TASK_CHARS
from fpl_reward.progress.model import ProgressModel
from fpl_reward.progress.recipe import outside_camera

METADATA = "metadata.jsonl"
MAX_METADATA_BYTES = 256 * 2**20


class Row(Document):
    model_config = ConfigDict(extra="ignore")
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

    @property
    def source(self) -> str:
        return PurePosixPath(self.file_name).parts[0] if "/" in self.file_name else "."


def read_bench(folder: Path) -> tuple[Path, list[Row]]:
    """The folder of the videos, and their rows. Of a whole data set, the test split."""
    path = next((each for each in (folder / METADATA, folder / "test" / METADATA) if each.is_file()), None)
    if not path:
        raise UserError(f"{folder} has no {METADATA} or test/{METADATA}. Name a folder in RoboRewardBench's layout.")
    if path.stat().st_size > MAX_METADATA_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_METADATA_BYTES >> 20} MiB. Split it.")
    with reading(path):
        lines = path.read_text("utf-8-sig").split("\n")
    rows = []
    for number, line in enumerate(lines, start=1):
        if line.strip():
            where = f"{path}, line {number}"
            try:
                rows.append(parse(Row, from_json(line), where))
            except ValueError as error:
                raise UserError(f"{where} is not JSON ({error}). Mend or remove it.") from None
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
