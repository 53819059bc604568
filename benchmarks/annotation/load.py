"""The app under load, and under kills."""

import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import httpx2
import numpy as np

from benchmarks.annotation.served import served
from benchmarks.annotation.table_server import AXES, COMMAND, add_model
from benchmarks.common import scratch_project
from fpl_core.episode import EpisodeInfo
from fpl_core.judgement import Judgement, Winner
from fpl_core.project import Project
from fpl_core.store.episodes import INFO_FILE

CLIENTS = 10
PAIRS_PER_CLIENT = 30
KILLS = 20
WINNERS: tuple[Winner, ...] = ("a", "b", "tie")
Told = tuple[str, str, str, str, str]
"""Who said what: the annotator, the two episodes, the axis and the winner."""


def fill(project: Project, episodes: int, judgements: int, rng: np.random.Generator) -> None:
    """Episodes without their bags, which choosing never opens, and one file per judgement, as the app writes them."""
    names = [f"episode-{index:05d}" for index in range(episodes)]
    for name in names:
        info = EpisodeInfo(id=name, recording=name, task="a task", source="sim", cameras=("exterior", "wrist"))
        (folder := project.episodes.folder / name).mkdir(parents=True)
        (folder / INFO_FILE).write_text(info.model_dump_json())
    project.judgements.folder.mkdir()
    for pair in range(judgements // len(AXES)):
        a, b = (names[index] for index in rng.choice(episodes, 2, replace=False))
        for axis, winner in zip(AXES, rng.integers(3, size=len(AXES)), strict=True):
            said = Judgement(
                episode_a=a, episode_b=b, axis=axis, winner=WINNERS[winner], annotator=f"p{pair % CLIENTS}"
            )
            (project.judgements.folder / f"{said.id}.jsonl").write_text(said.model_dump_json() + "\n")


def _timed(call: Callable[..., httpx2.Response], path: str, times: list[float], **options: Any) -> Any:
    start = time.perf_counter()
    reply = call(path, **options).raise_for_status()
    times.append(1000 * (time.perf_counter() - start))
    return reply.json()


def judge_pair(client: httpx2.Client, annotator: str, told: list[Told], nexts: list[float], saves: list[float]) -> None:
    """The requests that the page makes for one pair, with no time to watch or think."""
    pair = _timed(client.post, "/api/next", nexts, json={"annotator": annotator, "axes": AXES})
    a, b = pair["a"]["id"], pair["b"]["id"]
    for axis, winner in zip(AXES, itertools.cycle(WINNERS)):
        answer = {"annotator": annotator, "a": a, "b": b, "axis": axis, "winner": winner}
        _timed(client.put, "/api/answer", saves, json=answer)
        told.append((annotator, a, b, axis, winner))
        client.get("/api/project", params={"annotator": annotator})


def latency(episodes: int, judgements: int, seed: int) -> dict[str, float]:
    """Times are in milliseconds. The baseline is a static file, fetched under the same load."""
    nexts: list[float] = []
    saves: list[float] = []
    files: list[float] = []

    def person(number: int) -> None:
        for _ in range(PAIRS_PER_CLIENT):
            judge_pair(client, f"p{number}", [], nexts, saves)
            files.append(1000 * client.get("/icon.svg").elapsed.total_seconds())

    with scratch_project() as project:
        fill(project, episodes, judgements, np.random.default_rng(seed))
        add_model(project)
        start = time.perf_counter()
        with served(project, command=COMMAND) as (url, _), httpx2.Client(base_url=url, timeout=120) as client:
            figures = {"start_ms": 1000 * (time.perf_counter() - start)}
            while (found := client.get(f"/api/values?axis={AXES[0]}").json())["pending"] or found["unit"] != "z-score":
                time.sleep(1)
            for page in ("episodes", "people", "suggestions"):
                figures[f"{page}_ms"] = 1000 * client.get(f"/api/{page}").raise_for_status().elapsed.total_seconds()
            with ThreadPoolExecutor(CLIENTS) as pool:
                list(pool.map(person, range(CLIENTS)))
    next_pair, answer, static = (float(np.percentile(times, 95)) for times in (nexts, saves, files))
    return figures | {
        "next_pair_p95_ms": next_pair,
        "answer_p95_ms": answer,
        "next_pair_over_static": next_pair / static,
    }


def kills(seed: int) -> dict[str, int]:
    """Kill the server at random moments while four people answer, then look for what it had acknowledged."""
    rng = np.random.default_rng(seed)
    told: list[Told] = []

    def person(client: httpx2.Client, name: str, busy: threading.Event) -> None:
        with suppress(httpx2.TransportError):
            while True:
                judge_pair(client, name, told, [], [])
                busy.set()

    with scratch_project() as project:
        fill(project, 200, 0, rng)
        for _ in range(KILLS):
            with ThreadPoolExecutor(4) as pool, served(project) as (url, server), httpx2.Client(base_url=url) as client:
                busy = threading.Event()
                people = [pool.submit(person, client, f"p{number}", busy) for number in range(4)]
                busy.wait(60)
                time.sleep(rng.uniform(0, 0.2))
                server.kill()
                for each in people:
                    each.result()
        stored = [(j.annotator, j.episode_a, j.episode_b, j.axis, j.winner) for j in project.judgements.all()]
    return {
        "acknowledged_judgements": len(told),
        "lost_judgements": len(set(told) - set(stored)),
        "doubled_judgements": len(stored) - len(set(stored)),
    }
