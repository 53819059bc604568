import functools
import shutil
import sqlite3
import tempfile
from pathlib import Path

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st
from mcap.writer import CompressionType

from fpl_core.bags import unpacking
from fpl_core.bags.storage import Bag, storage_files
from fpl_core.errors import UserError
from fpl_core.readers.inspection import inspect_recording
from fpl_core.readers.source import ImportOptions
from tests.data.making import (
    bring_in,
    camera,
    in_order,
    joints,
    ns,
    run,
    ticks,
    write_mcap,
    write_ros1,
    write_rosbag2,
)

MESSAGES = in_order(camera() + joints())
WRITERS = {
    "mcap": lambda to: write_mcap(to / "b.mcap", MESSAGES, chunk_size=4096, compression=CompressionType.NONE),
    "mcap, no chunks": lambda to: write_mcap(to / "b.mcap", MESSAGES, use_chunking=False),
    "mcap, zstd": lambda to: write_mcap(to / "b.mcap", MESSAGES, chunk_size=4096),
    "mcap, lz4": lambda to: write_mcap(to / "b.mcap", MESSAGES, compression=CompressionType.LZ4, enable_crcs=False),
    "mcap, zstd file": lambda to: write_rosbag2(to / "b", MESSAGES, "MCAP", "FILE", version=9),
    "sqlite": lambda to: write_rosbag2(to / "b", MESSAGES, "SQLITE3"),
    "sqlite, zstd messages": lambda to: write_rosbag2(to / "b", MESSAGES, "SQLITE3", "MESSAGE"),
    "sqlite, zstd file": lambda to: write_rosbag2(to / "b", MESSAGES, "SQLITE3", "FILE"),
    "ros1": lambda to: write_ros1(to / "b.bag", MESSAGES),
    "ros1, bz2": lambda to: write_ros1(to / "b.bag", MESSAGES, "BZ2"),
    "ros1, lz4": lambda to: write_ros1(to / "b.bag", MESSAGES, "LZ4"),
}


@functools.cache
def whole(kind):
    """The storage file's name, bytes and messages."""
    with tempfile.TemporaryDirectory() as folder:
        (file,) = storage_files(WRITERS[kind](Path(folder)))
        return file.name, file.read_bytes(), list(Bag(file))


@pytest.mark.parametrize("kind", WRITERS)
def test_every_container_gives_the_same_episode(project, tmp_path, imported, kind):
    reference = imported(MESSAGES)
    shutil.rmtree(project.episodes.folder)
    (episode,), _ = bring_in(project, WRITERS[kind](tmp_path))

    assert [record[::3] for record in whole(kind)[2]] == [(topic, time) for time, topic, _ in MESSAGES]
    assert (episode.frames, episode.joints.tolist(), episode.info.flags) == (
        reference.frames,
        reference.joints.tolist(),
        (),
    )


@pytest.mark.parametrize("kind", WRITERS)
@given(st.randoms(use_true_random=False))
def test_a_bag_cut_at_any_byte_gives_a_prefix_and_says_so(kind, random):
    name, data, messages = whole(kind)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / name).write_bytes(data[: random.randrange(len(data))])
        saved = list(bag := Bag(file))

    assert saved == messages[: len(saved)]
    assert bag.cut == [name] or saved == messages


@pytest.mark.parametrize("kind", ["mcap", "mcap, no chunks", "sqlite", "ros1", "ros1, lz4"])
@given(st.randoms(use_true_random=False))
def test_a_bag_with_wrong_bytes_is_inspected_or_refused_in_a_line(kind, random):
    name, data, messages = whole(kind)
    data = bytearray(data)
    for _ in range(8):
        data[random.randrange(len(data))] = random.randrange(256)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / name).write_bytes(data)
        try:
            assert inspect_recording(file, ImportOptions())["message_count"] <= len(messages) + 8
        except UserError as error:
            assert name in str(error) and "\n" not in str(error)


@pytest.mark.parametrize("kind", ["mcap", "mcap, no chunks", "mcap, zstd", "sqlite", "ros1", "ros1, bz2"])
def test_a_killed_recorder_loses_only_the_end(project, tmp_path, kind):
    name, data, _ = whole(kind)
    (folder := tmp_path / "b").mkdir()
    (folder / name).write_bytes(cut := data[: len(data) * 3 // 4 + 1])
    (episode,), _ = bring_in(project, folder)

    assert 0.5 < episode.info.duration_s < 2
    assert episode.info.outcome == "unfinished"
    assert "were saved" in episode.info.flags[0]
    assert [file.read_bytes() for file in folder.iterdir()] == [cut]


@pytest.mark.parametrize("kind", ["mcap", "mcap, no chunks", "mcap, zstd", "sqlite", "ros1"])
def test_the_zeros_that_a_power_cut_leaves_are_not_read_as_messages(tmp_path, kind):
    name, data, messages = whole(kind)
    (tmp_path / name).write_bytes(data[: len(data) * 3 // 4 // 4096 * 4096].ljust(len(data), b"\0"))
    saved = list(bag := Bag(tmp_path / name))
    assert (saved, bag.cut, 0 < len(saved) < len(messages)) == (messages[: len(saved)], [name], True)


def test_a_bag_without_metadata_is_whole_but_unfinished(project, tmp_path):
    folder = write_rosbag2(tmp_path / "run", MESSAGES)
    (folder / "metadata.yaml").unlink()
    (episode,), _ = bring_in(project, folder)
    assert (len(episode), episode.info.outcome) == (31, "unfinished")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("storage_identifier: sqlite3", "storage_identifier: ''"),
        ("offered_qos_profiles:", "offered_qos_profiles: [{history: keep_last}] #"),
        ("message_count: 92", "message_count: 0"),
        ("version: 8", "version: [{"),
    ],
)
def test_the_storage_file_is_believed_over_its_metadata(tmp_path, old, new):
    metadata = write_rosbag2(tmp_path / "run", MESSAGES, "SQLITE3") / "metadata.yaml"
    assert old in metadata.read_text()
    metadata.write_text(metadata.read_text().replace(old, new))
    assert run("inspect", metadata, "--json")["message_count"] == len(MESSAGES)


def test_the_first_bytes_tell_the_format(tmp_path):
    (tmp_path / "wrong.mcap").write_bytes(whole("sqlite")[1])
    (tmp_path / "download").write_bytes(whole("ros1")[1])
    assert [run("inspect", tmp_path / name, "--json")["storage"] for name in ("wrong.mcap", "download")] == [
        "sqlite3",
        "ros1",
    ]


def test_messages_still_in_the_write_ahead_log_are_read_from_a_copy(tmp_path):
    (file,) = storage_files(write_rosbag2(tmp_path / "run", MESSAGES[:10], "SQLITE3"))
    database = sqlite3.connect(file)
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("INSERT INTO messages (topic_id, timestamp, data) SELECT topic_id, timestamp, data FROM messages")
    database.commit()
    killed = shutil.copytree(file.parent, tmp_path / "killed", ignore=shutil.ignore_patterns("*-shm"))
    database.close()
    before = {path: path.read_bytes() for path in killed.iterdir()}

    assert len(list(Bag(killed))) == 20
    assert {path: path.read_bytes() for path in killed.iterdir()} == before


def split(folder, parts, stem="run"):
    for number, times in parts.items():
        file = write_mcap(folder / f"{stem}_{number}.mcap", camera(times=times))
        file.with_suffix(".mcap.zstd").write_bytes(zstandard.compress(file.read_bytes()))
        if number:  # The first part has an unpacked twin, as after `ros2 bag play`.
            file.unlink()
    return folder


def test_compressed_parts_without_metadata_are_read_in_order_and_once(project, tmp_path):
    folder = split(tmp_path / "renamed", {number: [number / 5, number / 5 + 0.1] for number in range(12)})
    assert [record.time_ns for record in Bag(folder)] == [ns(step / 10) for step in range(24)]
    assert [episode.info.duration_s for episode in bring_in(project, folder)[0]] == [pytest.approx(2.3, abs=0.05)]


def test_a_lost_part_is_named_and_its_gap_is_not_filled(project, tmp_path):
    folder = split(tmp_path / "run", {0: ticks(2, 15), 2: ticks(7, 15, start=5)})
    assert run("inspect", folder, "--json")["damage"][0] == "part 1 of the bag is missing"
    assert "--range 0.00:2.00 --range 5.00:7.00" in bring_in(project, folder)[1][0]


def test_numbered_files_that_do_not_follow_on_are_separate_attempts(project, tmp_path):
    folder = split(tmp_path / "monday", {0: ticks(1, 15), 1: ticks(61, 15, start=60)}, stem="episode")
    assert [len(episode) for episode in bring_in(project, folder)[0]] == [16, 16]


def test_unpacking_stops_at_its_limits_and_leaves_nothing_behind(project, tmp_path, monkeypatch):
    by_file, by_chunk = WRITERS["sqlite, zstd file"](tmp_path), WRITERS["mcap, zstd"](tmp_path)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(unpacking, "MAX_COPY_BYTES", 1000)
    monkeypatch.setattr(unpacking, "MAX_RECORD_BYTES", 1000)
    _, faults = bring_in(project, by_file, by_chunk)

    assert ("Set TMPDIR" in faults[0], "above the limit" in faults[1], list(scratch.iterdir())) == (True, True, [])
