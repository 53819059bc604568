"""Every service of a simulated rollout graph, and its action. Nodes also serve their streams, so the clock counts."""

import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from std_srvs.srv import Trigger

from benchmarks.interfaces.growth import ONE, Row, least
from benchmarks.interfaces.projects import TASK, Lab
from benchmarks.interfaces.running import Cost, cost_to
from fpl_bringup.nodes.operating import running, wait_until_ready
from fpl_core import names
from fpl_core.actions import DROID
from fpl_core.errors import UserError
from fpl_core.nodes.convert import step_from_message
from fpl_msgs.msg import ControlStep
from fpl_msgs.srv import Arm, KeepRecording, PreparePolicy, StartRecording

FLOOR_S, REPEATS, EPISODE_S = 0.05, 3, 1.0
SET_TARGET = "fpl_policy/set_parameters_atomically"
JOBS = {
    names.SCORE: "look one episode up",
    SET_TARGET: "check one target",
    names.PREPARE_POLICY: "ready a loaded policy",
    names.ARM: "check the robot",
    names.DISARM: "hold the arm",
    names.CLEAR_FAULT: "check the robot",
    names.STOP_EPISODE: "hold the arm",
    names.RECOVER: "restart the controller",
    names.START_RECORDING: "open one bag",
    names.STOP_RECORDING: "close one bag",
    names.KEEP_RECORDING: "store one episode",
    names.DISCARD_RECORDING: "delete one bag",
    names.RUN_EPISODE: f"an episode of {EPISODE_S} s",
}
UNTIMED = {"fpl_sim/reflex": "It stages a fault in the simulator, for tests."}


def _costs(lab: Lab) -> dict[str, Cost]:
    namespace, costs = f"interfaces_{secrets.token_hex(3)}", defaultdict(list)
    with running("rollout", {"project": str(lab.project.root), "namespace": namespace}) as (client, processes):
        wait_until_ready(client, processes)

        acted = threading.Event()

        def on_step(message: ControlStep) -> None:
            if step_from_message(message).executed is not None:
                acted.set()

        client.node.create_subscription(ControlStep, names.STEPS, on_step, 10)

        def timed(name: str, action: Callable[[], object]) -> None:
            costs[name].append(cost_to(processes.running[name.partition("/")[0]].pid, action))

        def call(name: str, kind: Any = Trigger, **fields: Any) -> None:
            timed(name, partial(client.call, kind, name, **fields))

        def run_episode() -> None:
            result = client.run_episode(time_limit_s=EPISODE_S)
            if result.code in (result.REFUSED, result.FAULT):
                raise UserError(result.message)

        for take in range(REPEATS):
            timed(names.SCORE, partial(client.score, f"e{take}"))
            timed(SET_TARGET, partial(client.set_targets, {"speed": f"p{50 + take}"}))
            timed(names.RUN_EPISODE, run_episode)
            call(names.RECOVER)
            for name, kind in ((names.KEEP_RECORDING, KeepRecording), (names.DISCARD_RECORDING, Trigger)):
                episode = f"{name.rpartition('/')[2]}-{take}"
                call(names.CLEAR_FAULT)
                wait_until_ready(client, processes)
                call(names.PREPARE_POLICY, PreparePolicy, episode=episode, task=TASK)
                call(names.START_RECORDING, StartRecording, episode=episode, policy="policy")
                acted.clear()
                call(names.ARM, Arm, episode=episode, time_limit_s=30.0, action_space=DROID, simulated_policy=True)
                acted.wait(30)
                time.sleep(EPISODE_S)
                for ending in (names.DISARM, names.STOP_EPISODE, names.STOP_RECORDING):
                    call(ending)
                call(name, kind)
        ours = {
            name.removeprefix(f"/{namespace}/")
            for name, (kind, *_) in client.node.get_service_names_and_types()
            if name.startswith(f"/{namespace}/fpl_") and kind.startswith(("fpl_msgs/srv", "std_srvs"))
        }
    if missing := ours - costs.keys() - UNTIMED.keys():
        raise UserError(f"These services are not timed: {sorted(missing)}")
    return {name: least(each) for name, each in costs.items()}


def measure(labs: tuple[Lab, Lab]) -> list[Row]:
    small, large = map(_costs, labs)
    return [Row(name, ONE, job, small[name], large[name], FLOOR_S, by_clock=True) for name, job in JOBS.items()]
