"""What a recording holds, and what importing it would take from it."""

from pathlib import Path

from fpl_core.bags.storage import bag_name, storage_files, storage_of
from fpl_core.errors import UserError
from fpl_core.readers.bag import BagSource
from fpl_core.readers.finding import one_recording, open_sources
from fpl_core.readers.source import Facts, ImportOptions, reading


def inspect_recording(path: Path, options: ImportOptions) -> Facts:
    files = storage_files(path)
    path = path if path.is_dir() and len({bag_name(file) for file in files}) == 1 else one_recording(path)
    with reading(path):
        first, *others = open_sources(path, options)
        topics = first.topics()
        for facts in topics.values():
            facts["count"] += sum(source.steps() for source in others)
        facts = {"format": first.kind, "episodes": 1 + len(others), "topics": topics}
        return facts | _bag_facts(first) if isinstance(first, BagSource) else facts


def _bag_facts(source: BagSource) -> Facts:
    survey, files = source.survey, storage_files(source.path)
    firsts = [stream.first.time_ns for stream in survey.streams.values() if stream.first]
    return {
        "storage": next(filter(None, (storage_of(file)[0] for file in files)), None),
        "compression": survey.bag.compression,
        "storage_files": len(files),
        "metadata_version": survey.bag.metadata_version,
        "message_count": survey.count,
        "start_ns": min(firsts, default=None),
        "end_ns": survey.end_ns if firsts else None,
        "duration_s": float(survey.seconds(survey.end_ns)),
        "damage": source.damage(),
        "import": _outlook(source),
    }


def _outlook(source: BagSource) -> Facts:
    try:
        with reading(source.path):
            info = source.outline(source.info(""))
    except UserError as error:
        return {"refused": str(error).removeprefix(f"{source.path}: ")}
    return info.model_dump(
        mode="json",
        include={"steps", "duration_s", "cameras", "joint_names", "state_names", "action_space", "clock", "flags"},
    )
