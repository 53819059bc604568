import io
import subprocess
import sys
from dataclasses import replace

import av
import numpy as np
import pytest

from benchmarks.interfaces import commands, pages
from benchmarks.interfaces.projects import Lab
from fpl_core import progress
from fpl_core.pictures.frame_cache import THREADED_SIZE, FrameCache
from fpl_core.pictures.images import prepare_image
from fpl_core.pictures.previews import side_by_side, stacked, to_mp4
from tests.support import ROOT, jpeg, make_episode

KILLS = """
from benchmarks.interfaces import commands, kills, projects
lab, rng = projects.Lab(Path(sys.argv[1]) / "lab", 8).fill(0), np.random.default_rng(0)
for command in commands.COMMANDS:
    if command.name in ("judgements import", "judgements export", "import", "demonstrations add"):
        done = list(kills.sweep(command, lab, 4, rng))
        assert any(kill.landed for kill in done) and not any(kill.faults for kill in done), done

from fpl_core.judging import judgement_files
def in_place(path, data):
    with path.open("wb", buffering=0) as file:
        for byte in data:
            file.write(bytes([byte]))
judgement_files.write_whole = in_place
export = next(command for command in commands.COMMANDS if command.name == "judgements export")
assert any("half written" in str(kill.faults) for kill in kills.sweep(export, lab, 2, rng))
"""
SWALLOWED = """
from benchmarks.interfaces.running import run
from fpl_bringup.cli import main
class Dying:
    def __del__(self):
        raise KeyboardInterrupt
def command(*_, **__):
    Dying()
    time.sleep(5)
main.app = command
outcome = run(["episodes"])
assert outcome.status == 130 and "Traceback" not in outcome.output, outcome
"""
WAITING = """
from benchmarks.interfaces.running import forked
from fpl_bringup.cli.activity import showing_activity
def job():
    with showing_activity():
        time.sleep(1.6)
        print("Type yes", file=sys.stderr)
        time.sleep(1.2)
        print("Result")
    return 0
before, _, after = forked(job).output.partition("Type yes")
assert "Working" in before and before.endswith("\\x1b[K") and after.split() == ["Result"], (before, after)
"""


def in_a_new_interpreter(script, *arguments):
    """A fork of the test process, with its threads, could hang."""
    start = "import sys, time\nfrom pathlib import Path\nimport numpy as np\n"
    return subprocess.run([sys.executable, "-c", start + script, *arguments], cwd=ROOT, timeout=300).returncode


def test_kills_lose_nothing_and_the_sweep_notices_a_careless_writer(tmp_path):
    assert in_a_new_interpreter(KILLS, tmp_path) == 0


def test_a_silent_command_shows_life_but_not_over_a_question():
    assert in_a_new_interpreter(WAITING) == 0


def test_without_a_terminal_progress_goes_to_the_log(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_EVERY_S", 0)

    assert list(progress.track("ab", "Reading")) == ["a", "b"]
    assert capsys.readouterr() == ("", "Reading: 0 of 2\nReading: 1 of 2\n")


def test_the_benchmark_knows_every_command_and_route(tmp_path):
    assert commands.unlisted() == pages.unlisted(Lab(tmp_path, 2).fill(0)) == set()


def test_threads_prepare_the_same_frames(project):
    episodes = [make_episode(f"e{seed}", steps=3, seed=seed) for seed in range(5)]
    for episode in episodes:
        project.episodes.add(episode)
    cache = FrameCache(project, project.episodes.infos(), ["wrist"], THREADED_SIZE)

    expected = [[prepare_image(episode.frames["wrist"][2], THREADED_SIZE)] for episode in episodes]
    np.testing.assert_array_equal(cache.take(range(5), [2] * 5), expected)


@pytest.mark.parametrize(("layout", "shape"), [(side_by_side, (96, 288, 3)), (stacked, (144, 96, 3))])
def test_a_video_shows_each_camera_in_its_place(layout, shape):
    frames = {"exterior": [jpeg("red", (62, 31))] * 3, "wrist": [jpeg("blue", (33, 33))] * 3}
    with av.open(io.BytesIO(to_mp4(replace(make_episode(steps=3), frames=frames), 96, layout))) as video:
        pictures = [frame.to_ndarray(format="rgb24") for frame in video.decode()]

    assert [picture.shape for picture in pictures] == [shape] * 3
    np.testing.assert_allclose([pictures[-1][5, 5], pictures[-1][-5, -5]], [[255, 0, 0], [0, 0, 255]], atol=12)


def test_a_ctrl_c_that_lands_in_a_destructor_still_ends_the_command():
    assert in_a_new_interpreter(SWALLOWED) == 0
