import json
import tempfile
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fpl_core.axes import Axis
from fpl_core.episode import Episode
from fpl_core.errors import UserError
from fpl_core.export import layouts
from fpl_core.export.lerobot import Conditioning, export_lerobot
from fpl_core.project import Project
from tests.data.making import bring_in, colour, film, run, seen, shown_times, ticks, write_video
from tests.support import jpeg, make_episode

VERSIONS = pytest.mark.parametrize("version", ["v2.1", "v3"])


def export(project, folder, version, *episodes, conditioning=None):
    for episode in episodes:
        project.episodes.add(episode)
    return export_lerobot(project, project.episodes.infos(), folder, version, conditioning or Conditioning())


def table(folder):
    return pa.concat_tables(pq.read_table(file) for file in sorted(folder.glob("data/*/*.parquet"))).to_pydict()


def read(path):
    return json.loads(path.read_text())


@st.composite
def episodes(draw):
    steps, numbers = draw(st.integers(1, 6)), st.floats(-1e6, 1e6)
    made = make_episode(steps=steps, cameras=draw(st.sampled_from([(), ("wrist",), ("exterior", "top")])))
    names = tuple(f"s{index}" for index in range(draw(st.integers(0, 2))))
    shapes = {"joints": (steps, 7), "gripper": steps, "actions": (steps, 8)} | (
        {"state": (steps, len(names))} if names else {}
    )
    facts = {"state_names": names, "task": draw(st.text(max_size=20))}
    facts["action_space"] = draw(st.sampled_from(["droid_joint_velocity", "joint_position"]))
    times = np.arange(steps) / 15 + draw(arrays(float, steps, elements=st.floats(0, 0.005)))
    columns = {name: draw(arrays(float, shape, elements=numbers)) for name, shape in shapes.items()}
    return replace(made, info=made.info.model_copy(update=facts), times=times - times[0], **columns)


@VERSIONS
@settings(max_examples=12)
@given(episodes())
def test_export_then_import_keeps_states_and_actions_exactly(version, episode):
    with tempfile.TemporaryDirectory() as folder:
        here, there = (Project.create(Path(folder) / name) for name in ("here", "there"))
        export(here, Path(folder) / "set", version, episode)
        (back,), faults = bring_in(there, Path(folder) / "set")

        assert not faults
        assert back.info.model_dump(exclude={"duration_s"}) == episode.info.model_dump(exclude={"duration_s"})
        for name in ("joints", "gripper", "actions", "state"):
            np.testing.assert_array_equal(getattr(back, name), getattr(episode, name))
        assert version == "v3" or back.frames == episode.frames
        assert bring_in(here, Path(folder) / "set")[0][0].info == episode.info and here.episodes.ids() == ["one"]


@VERSIONS
def test_tasks_and_columns_carry_the_scores(project, tmp_path, version):
    axes, z = [Axis.from_wording("Blue bowl"), Axis.from_wording("speed")], {"blue_bowl": -0.04, "speed": 1.26}
    conditioning = Conditioning("reward", axes, {"a": z, "b": z | {"speed": -2.0}})
    info = export(
        project, tmp_path / "set", version, make_episode("a", 3), make_episode("b", 2), conditioning=conditioning
    )
    rows, meta = table(tmp_path / "set"), tmp_path / "set/meta"
    if version == "v3":
        tasks = pq.read_table(meta / "tasks.parquet")["task"].to_pylist()
    else:
        tasks = [json.loads(line)["task"] for line in (meta / "tasks.jsonl").read_text().splitlines()]

    assert info["codebase_version"] == {"v3": "v3.0"}.get(version, version)
    assert tasks == ["a task, blue bowl: 0.0, speed: 1.3", "a task, blue bowl: 0.0, speed: -2.0"]
    assert (rows["task_index"], rows["index"]) == ([0, 0, 0, 1, 1], [0, 1, 2, 3, 4])
    assert rows["score.speed"] == pytest.approx([1.26] * 3 + [-2] * 2)
    assert bring_in(Project.create(tmp_path / "there"), tmp_path / "set")[0][0].info.task == "a task"


def test_version_2_has_every_column_that_openpis_droid_config_reads(project, tmp_path):
    episode = make_episode()
    features = export(project, tmp_path / "set", "v2.1", episode)["features"]
    rows = table(tmp_path / "set")

    assert [features[key]["shape"] for key in ("joint_position", "gripper_position", "actions")] == [[7], [1], [8]]
    assert [cell["bytes"] for cell in rows["wrist_image_left"]] == episode.frames["wrist"]
    assert rows["exterior_image_1_left"] == rows["exterior_image_2_left"] != rows["wrist_image_left"]
    np.testing.assert_array_equal(rows["actions"], episode.actions.astype(np.float32))


def test_version_2_takes_an_axis_that_lerobot_would_mistake_for_a_camera(project, tmp_path):
    conditioning = Conditioning("reward", [Axis.from_wording("stays in the image")], {"one": {"stays_in_the_image": 1}})
    export(project, tmp_path / "set", "v2.1", make_episode(steps=3), conditioning=conditioning)
    found = read(tmp_path / "set/meta/episodes_stats.jsonl")["stats"]

    assert {np.shape(each["mean"]) for key, each in found.items() if "image" in key} == {(3, 1, 1)}
    assert table(tmp_path / "set")["score.stays_in_the_image"] == [1, 1, 1]


def test_uneven_stamps_become_a_grid_with_a_frame_for_each_row(project, tmp_path):
    times = np.array([0, 0.11, 0.19, 0.62, 0.7, 0.8, 0.9, 0.96, 1.03, 1.07, 1.1])
    frames = {"exterior": [jpeg(colour(time), (33, 17 + 8 * (time > 1))) for time in times]}
    info = make_episode().info.model_copy(update={"action_space": None, "joint_names": ()})
    fps = export(project, tmp_path / "set", "v3", Episode(info, times, frames))["fps"]
    rows = table(tmp_path / "set")
    with av.open(str(next((tmp_path / "set").rglob("*.mp4")))) as video:
        shown = [(frame.time, frame.to_ndarray(format="rgb24")[8, 16, 1] / 30) for frame in video.decode(video=0)]

    np.testing.assert_allclose(rows["timestamp"], np.array(rows["frame_index"]) / fps, atol=1e-6)
    np.testing.assert_allclose([time for time, _ in shown], rows["timestamp"], atol=1e-4)
    np.testing.assert_allclose(
        [time for _, time in shown], [times[times <= t].max() for t in rows["timestamp"]], atol=0.15
    )


@VERSIONS
def test_statistics_have_quantiles_that_are_safe_to_divide_by(project, tmp_path, version):
    made = [make_episode(name, 60, seed) for seed, name in enumerate("ab")]
    for episode in made:
        episode.actions[:, 6:] = 0.5, 0
    made[0].actions[0, 7] = 1
    export(project, tmp_path / "set", version, *made)
    found = read(tmp_path / "set/meta/stats.json")["action" if version == "v3" else "actions"]
    actions = np.concatenate([episode.actions for episode in made])

    np.testing.assert_allclose(found["q01"], [*np.percentile(actions[:, :6], 1, axis=0), -0.5, 0], atol=1e-6)
    np.testing.assert_allclose(found["q99"], [*np.percentile(actions[:, :6], 99, axis=0), 1.5, 1], atol=1e-6)
    assert min(found["std"]) > 0
    assert version == "v3" or read(tmp_path / "set/norm_stats.json")["norm_stats"]["actions"]["q99"] == found["q99"]


def test_action_spaces_are_recorded_and_never_mixed(project, tmp_path):
    velocities, positions = make_episode("a"), make_episode("b")
    project.episodes.add(velocities)
    project.episodes.add(replace(positions, info=positions.info.model_copy(update={"action_space": "joint_position"})))
    project.episodes.add(make_episode("c", cameras=["exterior"]))
    command = "export", "lerobot", tmp_path / "set", "--project", project.root, "--json"

    with pytest.raises(UserError, match="mix droid_joint_velocity and joint_position"):
        run(*command)
    assert run(*command, "--action-space", "droid_joint_velocity")["total_episodes"] == 1
    assert read(tmp_path / "set/meta/fpl.json")["action_space"] == "droid_joint_velocity"
    with pytest.raises(UserError, match="never overwritten"):
        run(*command, "--episode", "b")


def test_a_table_without_its_footer_never_gets_the_final_name(project, tmp_path, monkeypatch):
    monkeypatch.setattr(layouts.pq, "write_table", lambda _, path: path.write_bytes(b"PAR1 and then the disk filled"))
    with pytest.raises(OSError, match="cannot be read back"):
        export(project, tmp_path / "out/set", "v2.1", make_episode())
    assert list((tmp_path / "out").iterdir()) == []


def test_columns_changed_by_another_tool_are_believed_over_our_exact_copy(project, tmp_path):
    export(project, tmp_path / "set", "v2.1", make_episode())
    (file,) = (tmp_path / "set").glob("data/*/*.parquet")
    rows = pq.read_table(file)
    pq.write_table(rows.drop_columns("actions").append_column("actions", pa.array([[0.25] * 8] * len(rows))), file)
    (episode,), _ = bring_in(project, tmp_path / "set")

    assert (episode.info.source, set(episode.frames)) == ("lerobot", {"exterior", "wrist"})
    assert (episode.actions == 0.25).all()


@pytest.fixture
def foreign(tmp_path):
    """Version 2.1 as LeRobot's recorder lays it out: 30 Hz, videos, and eight-number actions of unstated meaning."""
    root, times = tmp_path / "theirs", ticks(1, 30)
    features = {"observation.images.front": {"dtype": "video"}, "action": {"dtype": "float32", "names": None}}
    paths = {"data_path": "data/{episode_index:06d}.parquet", "video_path": "{video_key}/{episode_index:06d}.mp4"}
    for folder in ("meta", "data"):
        (root / folder).mkdir(parents=True)
    (root / "meta/info.json").write_text(
        json.dumps({"codebase_version": "v2.1", "fps": 30, "features": features, **paths})
    )
    lines = [json.dumps({"episode_index": index, "tasks": ["fold"], "length": 31}) for index in range(2)]
    (root / "meta/episodes.jsonl").write_text("\n".join(lines))
    for index in range(2):
        values = np.outer(times + index, np.arange(8)).tolist()
        rows = {"observation.state": values, "action": values, "timestamp": times, "frame_index": range(31)}
        pq.write_table(pa.table({**rows, "episode_index": [index] * 31}), root / f"data/{index:06d}.parquet")
        write_video(root / f"observation.images.front/{index:06d}.mp4", film(times), fps=30)
    return root


def test_actions_of_unstated_meaning_are_kept_but_not_taken_for_droids(project, foreign):
    (episode, _), _ = bring_in(project, foreign)

    assert (episode.actions, episode.state.shape, episode.info.task) == (None, (31, 16), "fold")
    assert "--action-space" in episode.info.flags[0]
    np.testing.assert_allclose(shown_times(episode.frames["exterior"]), ticks(1, 30), atol=0.1)
    np.testing.assert_allclose(seen(episode.frames["exterior"][0]), colour(0), atol=4)


def test_a_stated_action_space_is_checked_and_gives_steps_at_the_robots_rate(project, foreign):
    assert "beyond -1 to 1" in bring_in(project, foreign, action_space="droid_joint_velocity")[1][0]
    (episode, _), _ = bring_in(project, foreign, action_space="joint_position")
    np.testing.assert_allclose(episode.actions, np.outer(ticks(1, 15), np.arange(8)))


def test_an_episode_whose_video_is_short_is_refused_and_the_other_comes_in(project, foreign):
    write_video(foreign / "observation.images.front/000000.mp4", film(ticks(0.5, 30)), fps=30)
    episodes, (fault,) = bring_in(project, foreign)
    assert (len(episodes), "has no frame at 0.533 s, for row 16" in fault) == (1, True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"data_path": "../x.parquet"}, "leads out of"),
        ({"codebase_version": "v1.6"}, "v2 and v3"),
        ({"fps": 0}, "rate"),
    ],
)
def test_a_wrong_info_file_is_refused_once(project, foreign, change, words):
    (foreign / "meta/info.json").write_text(json.dumps(read(foreign / "meta/info.json") | change))
    episodes, faults = bring_in(project, foreign)
    assert (episodes, words in faults[0]) == ([], True)
