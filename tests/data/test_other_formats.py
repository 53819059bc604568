import json
import shutil

import h5py
import numpy as np
import pytest
from PIL import Image

from fpl_core.errors import UserError
from fpl_core.project import Project
from fpl_core.readers.recording import find_episode
from tests.data.making import (
    RED,
    bring_in,
    camera,
    film,
    run,
    seen,
    shown_times,
    ticks,
    write_mcap,
    write_rosbag2,
    write_video,
)
from tests.support import make_episode

STEPS = 16
TIMES = ticks(1, 15)
BLUE = RED[::-1]


def rows(seed, width):
    return np.random.default_rng([seed, width]).uniform(0, 1, (STEPS, width))


def write_droid(folder):
    folder.mkdir(parents=True)
    with h5py.File(folder / "trajectory.h5", "w") as file:
        file.attrs.update(success=True, current_task="Do anything you like")
        file["observation/robot_state/joint_positions"] = rows(0, 7)
        file["observation/robot_state/gripper_position"] = rows(0, 1)[:, 0]
        file["action/joint_velocity"], file["action/gripper_position"] = rows(1, 7), rows(1, 1)[:, 0]
        file["observation/timestamp/control/step_start"] = 1_700_000_000_000 + 70 * np.arange(STEPS)
        for serial, kind in (("111", 0), ("222", 1), ("333", 1)):
            file[f"observation/camera_type/{serial}"] = np.full(STEPS, kind)
    pair = Image.new("RGB", (64, 16), BLUE)
    pair.paste(RED, (0, 0, 32, 16))
    videos = {"111-stereo": [pair] * STEPS, "222": film(TIMES[:-1]), "333": [Image.new("RGB", (32, 16), BLUE)] * STEPS}
    for name, pictures in videos.items():
        write_video(folder / "recordings/MP4" / f"{name}.mp4", pictures, fps=60)
    return folder


def test_a_droid_folder_gives_a_frame_per_row_from_the_left_lenses(project, tmp_path):
    folder = write_droid(tmp_path / "raw/lab/success/day/Mon_09:42")
    (folder / "metadata_lab+1+day.json").write_text("{}")
    (tmp_path / "raw/aggregated-annotations-1.json").write_text('{"lab+1+day": {"language_instruction1": "Wipe it"}}')
    (episode,), faults = bring_in(project, tmp_path / "raw")

    assert (faults, episode.info.task, episode.info.outcome, episode.info.flags) == ([], "Wipe it", "success", ())
    np.testing.assert_array_equal(episode.joints, rows(0, 7)[:-1])
    np.testing.assert_array_equal(episode.actions, np.hstack([rows(1, 7), rows(1, 1)])[:-1])
    np.testing.assert_allclose(episode.times, 0.07 * np.arange(STEPS - 1))
    np.testing.assert_allclose(shown_times(episode.frames["exterior"]), TIMES[:-1], atol=0.1)
    np.testing.assert_allclose(seen(episode.frames["wrist"][0]), RED, atol=6)
    assert run("inspect", folder, "--json")["topics"]["joints"]["first_positions"]["joint2"] == rows(0, 7)[0, 1]


def test_droids_other_exterior_camera_can_be_chosen_and_missing_videos_are_explained(project, tmp_path):
    folder = write_droid(tmp_path / "one")
    bare = shutil.copytree(folder, tmp_path / "two", ignore=shutil.ignore_patterns("recordings"))
    assert "SVO" in bring_in(project, bare)[1][0]
    (episode,), _ = bring_in(project, folder, cameras={"exterior": "333"})
    np.testing.assert_allclose(seen(episode.frames["exterior"][0]), BLUE, atol=4)


def write_rollout(path, seeds, flat_actions=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for seed in seeds:
            demo = file.create_group(f"data/demo_{seed}")
            demo.create_dataset("obs/agent_view", data=np.stack(film(TIMES)), chunks=(5, 16, 32, 3), compression="gzip")
            demo["obs/wrist"] = np.full((STEPS, 8, 8, 3), RED, np.uint8)
            demo["obs/JOINT_POS"], demo["obs/GRIPPER"] = rows(seed, 7), rows(seed, 1)
            if flat_actions:
                demo["actions"], demo["actions_abs"] = rows(seed, 7) / 2, np.hstack([rows(seed, 7), rows(seed, 1) / 2])
            else:
                demo["actions/joint_velocity"] = rows(seed, 7) / 2
                demo["actions/gripper_position"] = rows(seed, 1)[:, 0] / 2


@pytest.fixture
def release(tmp_path):
    root = tmp_path / "release"
    for pair, seeds in (("p1", (1, 2)), ("p2", (3, 1))):
        labels = {"preferences": {"Speed": "A", "care": "Equal"}, "instruction": "plate the toast"}
        for side, seed in zip("AB", seeds, strict=True):
            write_rollout(root / "pairs" / pair / f"rollout_{side}.hdf5", [seed])
            labels[f"rollout_{side}"] = {"succeeded": side == "A" or None, "timestamp": f"t{seed}"}
        (root / "pairs" / pair / "preference.json").write_text(json.dumps(labels))
    (root / "pairs/p1/rollout_A.mp4").touch()
    (root / "pairs/p1/rollout_A_large.hdf5").touch()
    write_rollout(root / "demos/demos_7.hdf5", [4, 5], flat_actions=True)
    cross = [
        {"rollout_A_id": "/elsewhere/x/p2/rollout_A", "rollout_B_id": "/elsewhere/demos_7.hdf5"},
        {"rollout_A_timestamp": "t2", "rollout_B_timestamp": "t3"},
    ]
    (root / "cross").mkdir()
    for number, labels in enumerate(cross):
        (root / f"cross/preference_{number}.json").write_text(json.dumps({"preferences": {"neat": "B"}, **labels}))
    return root


def test_the_fpl_release_comes_in_with_its_judgements_once(project, release):
    episodes, faults = bring_in(project, release)
    seed_of = {e.info.id: next(s for s in range(9) if (e.joints == rows(s, 7)).all()) for e in episodes}
    bring_in(project, release)

    assert (faults, sorted(seed_of.values())) == ([], [1, 2, 3, 4, 5])
    assert sorted((seed_of[j.episode_a], seed_of[j.episode_b], j.axis, j.winner) for j in project.judgements.all()) == [
        (1, 2, "Speed", "a"),
        (1, 2, "care", "tie"),
        (2, 3, "neat", "b"),
        (3, 1, "Speed", "a"),
        (3, 1, "care", "tie"),
        (3, 4, "neat", "b"),
    ]
    for episode in episodes:
        np.testing.assert_array_equal(episode.actions, np.column_stack([episode.joints, episode.gripper]) / 2)
        np.testing.assert_allclose(shown_times(episode.frames["exterior"]), TIMES, atol=0.06)
    assert (episodes[2].info.task, episodes[2].info.outcome, episodes[3].info.outcome) == (
        "plate the toast",
        "success",
        None,
    )


def test_broken_and_dangling_labels_are_reported_and_the_rest_come_in(project, release):
    (release / "pairs/p2/preference.json").write_text('{"preferences": {"speed": "A"')
    (release / "pairs/p1/preference.json").write_text('{"preferences": {"speed": "maybe", "care": "b"}}')
    episodes, faults = bring_in(project, release)

    assert (len(episodes), len(project.judgements.all())) == (6, 2)
    for fault, words in zip(
        faults, ["t2 was not imported", '"maybe", not A, B or Equal', "cannot be read"], strict=True
    ):
        assert words in fault


def test_a_video_is_thinned_to_the_robots_rate_and_cut_by_ranges(project, tmp_path):
    video = write_video(tmp_path / "phone.MP4", film(ticks(3, 30)), fps=30)
    (whole,), _ = bring_in(project, video)
    (part,), _ = bring_in(project, video, spans=[(1.5, 2.5)])

    assert (len(whole), len(part)) == (46, 16)
    np.testing.assert_allclose(shown_times(part.frames["exterior"]), 1.5 + part.times, atol=0.1)


def test_a_video_whose_tags_are_in_another_encoding_comes_in(project, tmp_path):
    video = write_video(tmp_path / "old.mp4", film(ticks(1, 15)))
    data = video.read_bytes()
    video.write_bytes(data.replace(b"VideoHandler", "Vidéo à Noël".encode("latin-1")))
    (episode,), _ = bring_in(project, video)
    assert b"VideoHandler" in data and len(episode) == 16


def test_a_video_that_cannot_be_decoded_says_so_on_import_and_a_cut_one_is_flagged(project, tmp_path):
    data = write_video(tmp_path / "whole.mp4", film(ticks(8, 15)), movflags="faststart").read_bytes()
    (tmp_path / "odd.mp4").write_bytes(data.replace(b"avc1", b"zzzz").replace(b"avcC", b"zzzz"))
    (tmp_path / "cut.mp4").write_bytes(data[: (data.index(b"mdat") + 2 * len(data)) // 3])
    (episode,), (fault,) = bring_in(project, tmp_path / "odd.mp4", tmp_path / "cut.mp4")

    assert "needs a decoder that this FFmpeg lacks" in fault
    assert (1 < episode.info.duration_s < 6, len(episode.info.flags)) == (True, 1)
    np.testing.assert_allclose(shown_times(episode.frames["exterior"]), episode.times, atol=0.1)


def test_one_bad_file_among_many_is_reported_and_a_renamed_copy_adds_nothing(project, tmp_path, capsys):
    folder = tmp_path / "week"
    shutil.copy(write_mcap(folder / "good.mcap", camera()), folder / "the same.mcap")
    write_video(folder / "deeper/clip.mp4", film(TIMES))
    (folder / "deeper/loop").symlink_to(folder)
    for name in ("empty.mcap", "text.db3", "text.hdf5", "._good.mcap", "notes.txt"):
        (folder / name).write_text("" if "empty" in name else "hello")
    (folder / "list.mp4").write_text("ffconcat version 1.0\nfile deeper/clip.mp4\n")
    results = run("import", folder, tmp_path / "gone", "--project", project.root, "--json", status=2)
    lines = capsys.readouterr().err.splitlines()

    assert [result["new"] for result in results] == [True, False, True]
    assert [line.split()[0].rpartition("/")[2] for line in lines] == [
        "gone",
        "empty.mcap",
        "text.db3",
        "list.mp4",
        "text.hdf5",
    ]
    with pytest.raises(UserError, match="holds 7 recordings"):
        find_episode(project, str(folder))


def test_a_video_made_from_a_bag_and_kept_in_its_folder_is_no_second_episode(project, tmp_path):
    write_video(write_rosbag2(tmp_path / "bags/run", camera()) / "preview.mp4", film(TIMES))
    assert [episode.info.source for episode in bring_in(project, tmp_path / "bags")[0]] == ["bag"]


def test_another_projects_episode_comes_in_exactly_even_as_a_bare_storage_file(project, tmp_path):
    other, episode = Project.create(tmp_path / "other"), make_episode()
    other.episodes.add(episode)
    bare = shutil.copy(other.episodes.folder / "one/episode_0.mcap", tmp_path)
    (copy, rebuilt), faults = bring_in(project, other.root, tmp_path / bare)

    assert (faults, copy.info, rebuilt.frames) == ([], episode.info, episode.frames)
    np.testing.assert_array_equal(rebuilt.actions, episode.actions)
    assert not run("import", other.root, "--project", project.root, "--json")[0]["new"]
