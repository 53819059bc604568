import io
import sys
from concurrent.futures import ThreadPoolExecutor

import av
import httpx2
import numpy as np
import pytest
from fastapi.testclient import TestClient

from benchmarks.annotation.served import served
from fpl_annotation.guard import token_for
from fpl_annotation.server import Extras, create_app
from fpl_annotation.workspace import Workspace
from fpl_core.axes import Axis, AxisScore, Trace
from fpl_core.errors import UserError
from tests.annotation.makers import TRAINING, A, B, C, eventually, put
from tests.support import make_episode, refusal

TOKEN = "a-token-for-tests"
LIGHT = """import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "rclpy", "mujoco", "safetensors"]))
from fpl_bringup.cli.main import main
main()"""


def test_an_answer_is_stored_once_with_its_provenance_and_the_pair_gives_nothing_away(project, client):
    reply = client.post("/api/next", json={"annotator": "sam"})
    a, b = (reply.json()[side]["id"] for side in "ab")
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: put(client, "b", " Speed", a=a, b=b).is_success, range(8)))

    (stored,) = project.judgements.journal().news()
    assert (stored.episode_b, stored.axis, stored.winner, stored.selection) == (b, " Speed", "b", "diverse")
    assert "secret-policy" not in reply.text and "diverse" not in reply.text
    for person, own in (("sam", [[" Speed", "a"]]), ("kim", [])):
        assert client.get("/api/pair", params={"annotator": person, "a": b, "b": a}).json()["answers"] == own


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"axis": " _"}, "empty"),
        ({"axis": "x" * 201}, "200"),
        ({"axis": "\ufdfa" * 100}, "200"),
        ({"annotator": " "}, "annotator"),
        ({"b": A}, "itself"),
        ({"b": "../fpl.yaml"}, "no episode"),
        ({"winner": "left"}, "winner"),
        ({"axis": "x" * 100_000}, "64 KiB"),
    ],
)
def test_a_bad_answer_is_refused_in_one_line(project, client, change, message):
    reply = put(client, **{"winner": "a", **change})
    assert reply.is_client_error and message in reply.json()["error"]
    assert project.judgements.all() == []


def test_an_answer_that_cannot_be_written_is_not_acknowledged(project, client):
    project.judgements.folder.write_text("in the way")
    assert put(client, "a").status_code == 507
    assert client.get("/api/project").json()["judgements"] == 0


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example:8377", "Origin": "http://other.example:8377"},
    ],
)
def test_other_sites_can_neither_read_nor_write(project, client, headers):
    assert put(client, "a", headers=headers).status_code == 403
    assert {client.get(path, headers=headers).status_code for path in ("/api/project", f"/api/video/{A}")} == {403}
    assert project.judgements.all() == []


def test_any_address_but_loopback_has_a_token_and_nothing_is_served_without_it(workspace):
    assert [token_for(host, None) for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    assert all(len(token_for(host, None)) > 20 for host in ("0.0.0.0", "::", "", "robot.example"))
    with pytest.raises(UserError, match="12 to 200"):
        token_for("0.0.0.0", "")

    client = TestClient(create_app(workspace, Extras(), TOKEN), "http://robot.example:8377")
    assert {client.get(path).status_code for path in ("/", "/?token=wrong", "/app.js", "/api/project")} == {401}
    assert client.get("/api/project", headers={"Authorization": f"Bearer {TOKEN}"}).is_success
    assert client.get("/", params={"token": TOKEN}).url == "http://robot.example:8377/"
    assert put(client, "a").is_success


def test_videos_run_at_true_speed_and_no_other_file_is_served(project, client, tmp_path):
    (outside := tmp_path / "outside.mp4").write_text("private")
    (project.cache / f"video-1-{A}.mp4").symlink_to(outside)
    with av.open(io.BytesIO(client.get(f"/api/video/{A}").content)) as video:
        frames = list(video.decode())

    np.testing.assert_allclose([frame.time for frame in frames], np.arange(31) / 15, atol=1e-3)
    assert frames[0].height == 2 * frames[0].width and outside.read_text() == "private"
    for path in ("/api/video/..%2F..%2Foutside", "/%2e%2e/server.py", f"/{outside}", f"/%2F{outside}"):
        assert client.get(f"http://localhost:8377{path}").is_client_error


def test_episodes_and_judgements_that_arrive_in_any_order_need_no_restart(project, workspace, tmp_path):
    late = project.episodes.folder / C
    late.rename(tmp_path / "late")
    running = Workspace(project)
    workspace.answer("sam", A, C, "speed", "a")
    running.refresh()
    (tmp_path / "late").rename(late)
    running.refresh()

    assert running.coverage() == {"episodes": 6, "compared": 2, "pairs": 1, "gaps": 0}


class ByIndex:
    """Scores an episode by its number, and cannot read the third."""

    def axes(self):
        return [Axis.from_wording("speed")]

    def readable(self):
        return TRAINING[:6]

    def score(self, episodes, wordings):
        if C in episodes:
            raise UserError("Its bag is incomplete.")
        trace = Trace(np.zeros(1), np.ones(1))
        return [AxisScore(name, wording, "m", TRAINING.index(name), trace) for name in episodes for wording in wordings]


def test_a_model_trained_meanwhile_is_used_to_browse_and_to_choose(project, workspace):
    from fpl_core.store.models import WEIGHTS_FILE, Card

    def values(axis):
        found = client.get("/api/values", params={"axis": axis}).json()
        return found["unit"] == "z-score" and not found["pending"] and found["values"]

    with TestClient(create_app(workspace, Extras(lambda *_: ByIndex())), "http://localhost") as client:
        put(client, "b")
        assert client.get("/api/values", params={"axis": "speed"}).json()["values"] == {A: -0.5, B: 0.5}
        project.models.add(Card(role="reward", name="m"), lambda folder: (folder / WEIGHTS_FILE).touch())

        assert eventually(lambda: values("new words")) == {name: i for i, name in enumerate(TRAINING[:6]) if name != C}
        assert [trace["axis"] for trace in client.get(f"/api/traces/{B}").json()] == ["speed", "new words"]
        assert "incomplete" in client.get("/api/episodes").json()["model"]["problem"]
    assert "uncertain" in {workspace.next_pair("sam", [], []).selection for _ in range(4)}


class ScriptedRobot:
    def __init__(self, project):
        self.project, self.ran, self.refuses = project, [], True

    def run(self, contender):
        if self.refuses:
            raise UserError("Not arming.")
        self.ran.append(contender)
        self.project.episodes.add(make_episode(name := f"live-{len(self.ran)}", steps=2))
        return name


def test_a_live_pair_waits_for_each_reset_and_survives_a_refusal(project, workspace):
    robot = ScriptedRobot(project)
    client = TestClient(create_app(workspace, Extras(robot=robot)), "http://localhost")

    def post(path, annotator="sam", **body):
        return client.post(f"/api/live/{path}", json={"annotator": annotator, **body})

    def go(step):
        assert post("go", step=step).is_success
        return eventually(lambda: (status := client.get("/api/live/status").json())["phase"] != "running" and status)

    assert "no policy model" in post("begin", contenders=[{"policy": "ws://localhost:1"}, {}]).text
    assert post("begin", contenders=[{}, {}]).is_success
    assert post("begin", "kim", contenders=[{}, {}]).is_error and post("go", "kim", step=0).is_error
    assert go(0)["problem"] == "Not arming."
    robot.refuses = False
    assert go(0)["phase"] == "reset" and post("go", step=0).is_error and len(robot.ran) == 1
    assert go(1) == {"phase": "ready", "operator": "sam", "episodes": ["live-1", "live-2"], "problem": None}
    put(client, "a", a="live-1", b="live-2")
    assert [judgement.selection for judgement in project.judgements.all()] == ["live"]


def test_the_light_install_serves_everything_and_a_kill_loses_nothing(project):
    with (
        served(project, command=[sys.executable, "-c", LIGHT]) as (url, process),
        httpx2.Client(base_url=url, timeout=60) as client,
    ):
        assert put(client, "a", "fast").is_success and put(client, "b", "slow").is_success
        assert all(client.get(path).is_success for path in ("/", f"/api/video/{A}", "/api/people", "/api/episodes"))
        found = client.get("/api/suggestions").json()
        assert found["suggestions"][0]["reversed"] and "pip install" in found["problem"]
        assert "--port" in refusal("annotate", "--project", project.root, "--port", httpx2.URL(url).port)
        assert put(client, "tie", "fast").is_success
        process.kill()

    assert [(j.axis, j.winner) for j in project.judgements.all()] == [("slow", "b"), ("fast", "tie")]
