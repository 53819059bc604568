import json
import resource
import shutil

import numpy as np
import pytest

from fpl_core.bags.episode_bag import EVENTS, PROPOSED
from fpl_core.bags.storage import Bag
from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_core.steps import Frame, Step
from fpl_robot.recorder import Recorder
from tests.support import HOME, ROBOT, jpeg

START = 1_800_000_000.0


def feed(recorder, ticks, cameras=ROBOT.cameras, **fields):
    for tick in ticks:
        now = START + tick / 15
        for camera in cameras:
            recorder.on_frame(Frame(camera, now - 0.01, jpeg((tick % 256, 0, 0))))
        recorder.on_step(Step(now, HOME + tick / 100, 0.0, **{"executed": np.full(8, 0.1), **fields}))
        if tick % 4 == 0:
            recorder.flush(now)


@pytest.fixture
def recorder(project):
    recorder = Recorder(project, ROBOT)
    feed(recorder, [0])
    return recorder


def test_it_refuses_to_start_until_every_stream_delivers(project):
    recorder = Recorder(project, ROBOT)
    feed(recorder, [0], cameras=["exterior"])
    with pytest.raises(UserError, match="wrist camera delivers nothing on wrist/zed_node"):
        recorder.start(START)


def test_a_bag_holds_both_actions_the_targets_and_every_intervention(project, recorder):
    recorder.start(START, episode="e", policy="p")
    proposed = {"episode": "e", "proposed": np.full(8, 0.9)}
    feed(recorder, [1, 2], targets={"speed": 1.0}, **proposed)
    feed(recorder, [3], targets={"speed": -1.0}, interventions=("workspace",), **proposed)
    info = recorder.keep("success", truth={"speed": float("nan")})
    records = list(Bag(project.episodes.folder / "e"))

    assert project.episodes.load("e").info == info
    np.testing.assert_array_equal(project.episodes.load("e").actions, np.full((3, 8), 0.1))
    assert [record.decode().position[0] for record in records if record.topic == PROPOSED] == [0.9] * 3
    assert [json.loads(record.decode().data) for record in records if record.topic == EVENTS][:3] == [
        {"targets": {"speed": 1.0}},
        {"interventions": ["workspace"]},
        {"targets": {"speed": -1.0}},
    ]
    assert (info.interventions, info.flags) == ({"workspace": 1}, ("the targets changed on the way",))


def test_gaps_are_flagged(recorder):
    recorder.start(START)
    feed(recorder, range(1, 5))
    feed(recorder, range(5, 11), cameras=["exterior"])
    assert recorder.keep().flags == ("a gap of 0.41 s in wrist",)


def test_a_stopped_recording_is_kept_unless_it_is_discarded(project, recorder):
    names = []
    for ticks in (range(1, 4), range(4, 7)):
        names.append(recorder.start(START + (ticks[0] - 1) / 15))
        feed(recorder, ticks)
        recorder.stop()
    recorder.discard()
    assert [path.name for path in project.episodes.folder.iterdir()] == names[:1]


def test_a_low_disk_ends_the_recording_and_keeps_it(project, recorder, monkeypatch):
    name = recorder.start(START)
    feed(recorder, range(1, 4))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(0, 0, 10**8))
    feed(recorder, range(4, 9))

    assert "0.10 GB of disk is free" in recorder.error
    assert len(project.episodes.load(name)) == 4
    with pytest.raises(UserError, match="Make room"):
        recorder.start(START + 8 / 15)


def test_when_writes_fail_what_reached_the_disk_is_recovered(project, recorder):
    recorder.start(START)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        feed(recorder, range(1, 200))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    (info,) = Project.open(project.root).episodes.infos()

    assert "Recording failed" in recorder.error
    assert info.outcome == "unfinished" and 4 <= len(project.episodes.load(info.id)) < 199


def test_a_recording_in_progress_is_left_alone(project, recorder):
    recorder.start(START)
    feed(recorder, range(1, 9))
    assert Project.open(project.root).episodes.ids() == []
    assert recorder.keep().steps == 8
