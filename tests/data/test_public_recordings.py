"""Recordings that other people wrote, against values read from their storage files by other means."""

import json
import shutil

import numpy as np
import pytest

from tests.data.making import bring_in, run, seen
from tests.support import public_data

BAGS = """sensor_msgs_all.mcap many_types_sqlite3 rosbag2_test talker_qos_mismatch mcap_qos_mismatch
metadata_v1_unknown_format split_sqlite3 split_mcap_no_metadata split_zstd_file_no_metadata message_compression
mcap_zstd_file_v9 empty json_channels.mcap spot_raw_images.bag spot_compressed_depth.bag wx200_joint_states.bag
fetch_joint_poses.bag pr2_joint_states_bz2.bag turtlesim_lz4.bag"""


@pytest.fixture
def bags(tmp_path):
    return shutil.copytree(public_data("bags"), tmp_path / "bags")


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", BAGS.split())
def test_inspect_gives_the_expected_values(bags, name):
    expected, found = json.loads((bags / "expected.json").read_text())[name], run("inspect", bags / name, "--json")
    topics = expected.pop("topics")

    assert {key: found[key] for key in expected} == expected
    assert found["topics"].keys() == topics.keys()
    for topic, facts in topics.items():
        ours, frame = found["topics"][topic], facts.get("first_frame", {})
        assert (ours["type"], ours["count"]) == (facts["type"], facts["count"])
        assert ours["serialization"] == facts.get("serialization", ours["serialization"])
        for key in frame.keys() & {"width", "height", "encoding", "decodable", "valid_pixels", "mean_valid"}:
            assert ours[key] == frame[key]
        if frame:
            tolerance = 0.5 if frame.get("payload") == "jpeg" else 0.01
            assert ours["mean_rgb"] == pytest.approx(frame.get("mean_rgb"), abs=tolerance)
        if state := facts.get("first_joint_state"):
            assert ours["first_positions"] == dict(zip(state["names"], state["positions"], strict=True))
            assert ours["distinct_name_lists"] == facts["distinct_name_lists"]


def test_importing_them_all_takes_what_it_can_and_changes_no_source(project, bags):
    before = contents(bags)
    episodes, faults = bring_in(project, bags)
    by_name = {episode.info.origin: episode for episode in episodes}

    assert len(episodes) + len(faults) == len(BAGS.split())
    assert any('"wrong_format", which cannot be decoded' in fault for fault in faults)
    assert by_name["wx200_joint_states.bag"].info.duration_s == pytest.approx(106, abs=0.1)
    assert "waist" in by_name["wx200_joint_states.bag"].info.state_names
    assert "2 bad messages on /test/sensor_msgs/image" in " ".join(by_name["many_types_sqlite3"].info.flags)
    np.testing.assert_allclose(seen(by_name["json_channels.mcap"].frames["exterior"][0]), [253, 214, 214], atol=2)
    assert contents(bags) == before


def test_a_real_lerobot_dataset_comes_in_and_goes_out_with_usable_statistics(project, tmp_path):
    folder = public_data("episodes")
    expected = json.loads((folder / "expected.json").read_text())["lerobot_v3_so101"]
    (video,) = expected["videos"].values()
    wrist = run("inspect", folder / "lerobot_v3_so101", "--json")["topics"]["observation.images.wrist"]
    episodes, faults = bring_in(project, folder / "lerobot_v3_so101", spans=[(0, 1)])

    assert (wrist["count"], wrist["width"], wrist["height"]) == (expected["rows"], video["width"], video["height"])
    np.testing.assert_allclose(wrist["mean_rgb"], video["first_mean_rgb"], atol=2)
    assert (faults, [(len(e), e.info.task) for e in episodes]) == ([], [(31, expected["task"])] * 6)
    assert episodes[0].state[0].tolist() == expected["first_state"] + expected["first_action"]
    np.testing.assert_allclose(seen(episodes[0].frames["wrist"][0]), video["first_mean_rgb"], atol=2)

    info = run("export", "lerobot", tmp_path / "out", "--project", project.root, "--json")
    state = json.loads((tmp_path / "out/meta/stats.json").read_text())["observation.state"]
    assert (info["fps"], info["features"]["action"]["names"][0]) == (30, "j0")
    assert min(np.subtract(state["q99"], state["q01"]).min(), *state["std"]) > 0
