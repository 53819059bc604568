"""Run by scripts/check-install with the light environment's Python, in a folder where `[all]` has run the demo."""

import json
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from urllib.request import Request, urlopen

FPL = Path(sys.executable).with_name("fpl")
LAB = "--project", "lab"


def fpl(*arguments, status=0):
    result = subprocess.run([FPL, *arguments], capture_output=True, text=True, timeout=600)
    assert result.returncode == status, result.stderr
    return result


def ask(url, method="GET", **body):
    data = json.dumps(body).encode() if body else None
    with urlopen(Request(url, data, {"Content-Type": "application/json"}, method=method), timeout=120) as reply:
        return reply.read()


def the_demo_ran_without_ros():
    demo = json.loads(Path("demo.json").read_text())
    assert "ROS 2" in demo["left_out"] and demo["live_attempts"] >= 3
    assert "data:video/mp4" in Path(demo["report"]).read_text()


def the_light_install_imports():
    assert not any(map(find_spec, ("torch", "mujoco", "rclpy")))
    fpl("init", "lab", "--task", "put the cube in a bowl")
    fpl("import", *(f"fpl-demo/episodes/sim-0-0000{index}" for index in range(3)), *LAB)
    assert len(json.loads(fpl("episodes", "--json", *LAB).stdout)) == 3


def it_annotates():
    with subprocess.Popen([FPL, "annotate", "--port", "0", *LAB], stdout=subprocess.PIPE, text=True) as app:
        try:
            url = re.search(r"http\S+", app.stdout.readline())[0].rstrip("/")
            assert b"<script" in ask(url)
            pair = json.loads(ask(f"{url}/api/next", "POST", annotator="script"))
            a, b = pair["a"]["id"], pair["b"]["id"]
            assert b"ftyp" in ask(f"{url}/api/video/{a}")
            ask(f"{url}/api/answer", "PUT", annotator="script", a=a, b=b, axis="speed", winner="a")
        finally:
            app.terminate()


def it_exports():
    fpl("judgements", "export", "judgements.csv", *LAB)
    fpl("export", "lerobot", "dataset", "--no-scores", *LAB)
    assert "speed" in Path("judgements.csv").read_text()
    assert json.loads(Path("dataset/meta/info.json").read_text())["total_episodes"] == 3


def a_missing_extra_names_its_install_command():
    cures = {"reward train": "[learn]", "sim collect": "[sim]", "rollout": "make setup"}
    for command, cure in cures.items():
        (line,) = fpl(*command.split(), *LAB, status=2).stderr.splitlines()
        assert cure in line, line
    assert "[all]" in fpl("demo", status=2).stderr


for check in (
    the_demo_ran_without_ros,
    the_light_install_imports,
    it_annotates,
    it_exports,
    a_missing_extra_names_its_install_command,
):
    check()
    print("ok:", check.__name__.replace("_", " "))
