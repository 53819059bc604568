"""Starting a graph and operating it from a terminal."""

import select
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from std_srvs.srv import Trigger

from fpl_bringup.nodes.client import Client, connected, failed
from fpl_bringup.running.graph import Arguments, build_graph
from fpl_bringup.running.processes import Processes, started
from fpl_core import names
from fpl_core.errors import UserError
from fpl_core.progress import note
from fpl_msgs.srv import KeepRecording, StartRecording

KEYS = "Type start, stop, keep, discard or quit; one letter will do, and Enter alone starts and stops."


@contextmanager
def running(kind: str, arguments: Arguments) -> Iterator[tuple[Client, Processes]]:
    """A graph whose nodes have all reported."""
    graph = build_graph(kind, arguments)
    with started(graph) as processes, connected(graph.namespace) as client:
        client.wait_for([node.name for node in graph.nodes], check=processes.check)
        yield client, processes


def wait_until_ready(client: Client, processes: Processes) -> None:
    client.health.clear()
    client.wait_for([], well=["fpl_executor", "fpl_recorder"], check=processes.check, timeout=20.0)


def run_episodes(arguments: Arguments, count: int, time_limit: float) -> list[dict[str, str]]:
    results = []
    with running("rollout", arguments) as (client, processes):
        wait_until_ready(client, processes)
        for _ in range(count):
            if "fpl_sim" not in processes.running:
                note("Reset the scene and stand clear. Enter moves the arm home and starts the episode.")
                if not sys.stdin.readline():
                    raise UserError("Nobody confirmed the episode, so the arm was not moved.")
            result = client.finish_episode(client.start_episode(home=True, time_limit_s=time_limit), processes.check)
            if failed(result):
                raise UserError(result.message)
            results.append({"episode": result.episode, "outcome": result.outcome, "ended": result.message})
    return results


def record_by_keyboard(arguments: Arguments, task: str) -> None:
    with running("record", arguments) as (client, processes):
        note(KEYS)
        recording = False
        for line in _lines(processes):
            word = line.strip().lower()
            word = ("stop" if recording else "start") if word in ("", "s") else word
            if word in ("q", "quit"):
                return
            try:
                print(_command(client, word, task), flush=True)
                recording = word == "start"
            except UserError as error:
                note(str(error))


def _command(client: Client, word: str, task: str) -> str:
    if word == "start":
        return f"Recording {client.call(StartRecording, names.START_RECORDING, task=task).episode}."
    if word == "stop":
        client.call(Trigger, names.STOP_RECORDING)
        return "Stopped. Keep or discard? Unless you discard it, it is kept."
    if word in ("k", "keep"):
        return f"{client.call(KeepRecording, names.KEEP_RECORDING).message}."
    if word in ("d", "discard"):
        client.call(Trigger, names.DISCARD_RECORDING)
        return "Discarded."
    raise UserError(KEYS)


def _lines(processes: Processes) -> Iterator[str]:
    """What is typed. With no input, the nodes stay up for their services to be called."""
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
        while True:
            processes.check()
            if select.select([keyboard], [], [], 0.2)[0]:
                if line := keyboard.readline():
                    yield line.decode(errors="replace")
                else:
                    time.sleep(0.2)
