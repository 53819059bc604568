"""Every request behind the app's pages, as it costs the server."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import Mock

import httpx2

from benchmarks.annotation.served import served
from benchmarks.interfaces.growth import ALL, ONE, Row, least
from benchmarks.interfaces.projects import Lab
from benchmarks.interfaces.running import Cost, cost_to
from fpl_annotation.server import Extras, create_app
from fpl_annotation.workspace import Workspace

FLOOR_S, REPEATS = 0.002, 5
Request = Callable[[int], dict[str, Any]]
"""The arguments of a request, which differ from one repeat to the next where a repeat would do nothing."""


def _query(**values: str) -> Request:
    return lambda _: {"params": values}


def _of_episode(route: str) -> Request:
    return lambda take: {"url": f"/api/{route}/e{take}"}


def _answer(take: int) -> dict[str, Any]:
    return {"json": {"annotator": "script", "a": "e0", "b": f"e{take + 1}", "axis": "speed", "winner": "a"}}


def _decision(take: int) -> dict[str, Any]:
    return {"json": {"wording": f"pace {take}", "question": "speed", "relation": "same", "annotator": "script"}}


REQUESTS: dict[str, tuple[Request, int, str]] = {
    "GET /": (_query(), ONE, "one file"),
    "GET /api/project": (_query(), ONE, "Compare: the axes and people"),
    "POST /api/next": (lambda _: {"json": {"annotator": "script", "axes": ["speed"]}}, ONE, "Compare: choose a pair"),
    "GET /api/pair": (_query(annotator="script", a="e0", b="e1"), ONE, "Compare: one pair"),
    "GET /api/video/{episode}": (_of_episode("video"), ONE, "Compare: encode one video"),
    "PUT /api/answer": (_answer, ONE, "Compare: store one answer"),
    "GET /api/episodes": (_query(), ALL, "Browse: list every episode"),
    "GET /api/values": (_query(axis="speed"), ALL, "Browse: every episode's score"),
    "GET /api/traces/{episode}": (_of_episode("traces"), ONE, "Browse: one episode's traces"),
    "GET /api/people": (_query(annotator="script"), ALL, "People: compare every judgement"),
    "GET /api/suggestions": (_query(), ALL, "Vocabulary: compare the axes' answers"),
    "GET /api/vocabulary": (_query(), ONE, "Vocabulary: the wordings"),
    "POST /api/vocabulary": (_decision, ONE, "Vocabulary: store one decision"),
}
UNTIMED = {"/api/live/": "They only hand on to the episode runner, whose action and services are timed."}


def unlisted(lab: Lab) -> set[str]:
    paths = create_app(Workspace(lab.project), Extras(robot=Mock())).openapi()["paths"]
    offered = {
        f"{verb.upper()} {path}" for path in paths if not path.startswith(tuple(UNTIMED)) for verb in paths[path]
    }
    return offered - REQUESTS.keys()


def _costs(lab: Lab) -> dict[str, Cost]:
    with served(lab.project) as (url, server), httpx2.Client(base_url=url, timeout=300) as client:
        while not (axes := client.get("/api/episodes").json()["model"]["axes"]) or any(
            client.get("/api/values", params={"axis": axis}).json()["pending"] for axis in axes
        ):
            time.sleep(0.5)
        client.get("/api/suggestions")  # This loads the sentence encoder, which is start-up.
        client.get("/api/video/e9")

        def ask(name: str, take: int) -> None:
            verb, path = name.split()
            client.request(verb, **{"url": path, **REQUESTS[name][0](take)}).raise_for_status()

        return {
            name: least([cost_to(server.pid, partial(ask, name, take)) for take in range(REPEATS)]) for name in REQUESTS
        }


def measure(labs: tuple[Lab, Lab]) -> list[Row]:
    small, large = map(_costs, labs)
    return [Row(name, needs, job, small[name], large[name], FLOOR_S) for name, (_, needs, job) in REQUESTS.items()]
