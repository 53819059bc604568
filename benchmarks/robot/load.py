"""One long episode under full load, with a slow policy: frames, memory, bag size and the tick's timing."""

import time
from typing import Any

import numpy as np
import psutil
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory

from benchmarks.robot.camera import frame_number
from benchmarks.robot.rig import Rig
from fpl_core.bags.episode_bag import camera_topic
from fpl_core.bags.storage import Bag
from fpl_core.nodes.inbox import Inbox
from fpl_core.pictures.images import decode_jpeg
from fpl_core.progress import track

POLICY_S = 0.2


def _memory_mb(rig: Rig) -> float:
    ours = [process for name, process in rig.processes.running.items() if name.startswith("fpl_")]
    return sum(use.rss - use.shared for use in (psutil.Process(each.pid).memory_info() for each in ours)) / 1e6


def _joint_state_hz(rig: Rig) -> float:
    inbox = Inbox(rig.client.node, JointState, rig.project.robot("sim").arm.state_topic, depth=5000)
    time.sleep(2.0)
    arrived = [time for _, time in inbox.take()]
    inbox.close()
    return (len(arrived) - 1) / (arrived[-1] - arrived[0])


def measure_load(rig: Rig, seconds: int) -> dict[str, Any]:
    robot, sent = rig.project.robot("sim"), []
    rig.server.delay = POLICY_S
    joint_state_hz = _joint_state_hz(rig)
    rig.client.node.create_subscription(
        JointTrajectory, robot.arm.command_topic, lambda _, info: sent.append(info["source_timestamp"] / 1e9), 100
    )
    handle, memory = rig.begin(time_limit_s=float(seconds)), []
    ended = handle.get_result_async()
    psutil.cpu_percent()
    for _ in track(range(10), "Recording under load"):
        until = time.monotonic() + seconds / 10 - 0.1
        while time.monotonic() < until and not ended.done():
            time.sleep(0.05)
        memory.append(_memory_mb(rig))
    cpu_percent, result = psutil.cpu_percent(), rig.client.finish_episode(handle)
    if result.code != result.TIME_LIMIT:
        raise RuntimeError(f"after {rig.steps[-1].time - rig.steps[0].time:.0f} s: {result.message}")

    info, folder = rig.project.episodes.info(result.episode), rig.project.episodes.folder / result.episode
    numbers: dict[str, list[int]] = {camera_topic(camera): [] for camera in robot.cameras}
    for record in Bag(folder):
        if record.topic in numbers:
            jpeg = record.decode().data.tobytes()
            numbers[record.topic].append(frame_number(jpeg))
    due = int(info.duration_s * robot.rate_hz)
    # Every second frame of the driver is due. Each longer stride, and any shortfall in the count, is a loss.
    dropped = [max(int(((np.diff(seen) - 1) // 2).clip(0).sum()), due - len(seen)) for seen in numbers.values()]
    jitter = 1000 * np.abs(np.diff(sent[:-1]) - robot.tick)
    return {
        "dropped_frames": sum(dropped),
        "recorded_frames": sum(map(len, numbers.values())),
        "frame_size": "{}x{}".format(*decode_jpeg(jpeg).size),
        "joint_state_hz": joint_state_hz,
        "bag_mb_per_min": sum(file.stat().st_size for file in folder.iterdir()) / 1e6 / (info.duration_s / 60),
        "memory_mb": memory[-1],
        "memory_growth": memory[-1] / memory[1],
        "cpu_percent": cpu_percent,
        "tick_jitter_p99_ms": float(np.percentile(jitter, 99)),
        "tick_jitter_max_ms": float(jitter.max()),
        "starved_ticks": info.interventions.get("starved", 0),
    }
