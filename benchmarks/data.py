"""How fast recordings are read and samples drawn, and what a longer bag or a larger project costs."""

import io
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer

from benchmarks.common import options, report, scratch_project
from fpl_core.bags.messages import COMPRESSED_IMAGE, IMAGE, build, header, jpeg_message, named_values, stock_types
from fpl_core.cell.robot import load_robot
from fpl_core.episode import EpisodeInfo
from fpl_core.pictures.frame_cache import FrameCache
from fpl_core.pictures.images import prepare_image
from fpl_core.project import Project
from fpl_core.readers.recording import find_episode
from fpl_core.store.episodes import INFO_FILE

TARGETS = {"read_speedup": ">= 3", "batch_samples_per_s": ">= 1000", "memory_growth": "<= 1.2", "startup_s": "<= 0.5"}
FPL = [sys.executable, "-m", "fpl_bringup.cli.main"]
ROBOT = load_robot("droid")
CAMERA_HZ, ARM_HZ, GRIPPER_HZ = 30, 1000, 50
REWARD_PERIOD_S, REWARD_SIZE = 2 / 3, 128
# A child starts with its parent's peak, so a small process stands between us and the one that is measured.
PEAK_OF = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def scenes(rng: np.random.Generator, size: tuple[int, int]) -> list[Image.Image]:
    """Smooth shapes under sensor noise, which compress about as a real camera's pictures do."""
    shapes = (Image.fromarray(rng.integers(20, 235, (18, 32, 3), np.uint8)).resize(size) for _ in range(5))
    noisy = (np.asarray(shape) + rng.normal(0, 3, (*size[::-1], 3)) for shape in shapes)
    return [Image.fromarray(pixels.clip(0, 255).astype(np.uint8)) for pixels in noisy]


def write_bag(path: Path, seconds: int, pictures: list[Image.Image], raw: bool = False) -> Path:
    """What a DROID cell publishes: two cameras, the arm at 1 kHz and the gripper."""

    def compressed(picture: Image.Image) -> bytes:
        picture.save(data := io.BytesIO(), "JPEG", quality=90)
        return data.getvalue()

    payloads = [picture.tobytes() if raw else compressed(picture) for picture in pictures]
    width, height = pictures[0].size
    connections: dict[str, Any] = {}
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:

        def write(topic: str, time_ns: int, message: Any) -> None:
            if topic not in connections:
                connections[topic] = bag.add_connection(f"/{topic}", message.__msgtype__, typestore=stock_types())
            bag.write(connections[topic], time_ns, stock_types().serialize_cdr(message, message.__msgtype__))

        for tick in range(seconds * ARM_HZ + 1):
            time_ns = 1_700_000_000 * 10**9 + tick * 10**9 // ARM_HZ
            angles = np.add(ROBOT.arm.home, 0.3 * np.sin(tick / ARM_HZ))
            write(ROBOT.arm.state_topic, time_ns, named_values(time_ns, ROBOT.arm.joints, angles))
            if tick % (ARM_HZ // GRIPPER_HZ) == 0:
                write(ROBOT.gripper.state_topic, time_ns, named_values(time_ns, [ROBOT.gripper.joint], [0.2]))
            for name, camera in ROBOT.cameras.items() if tick * CAMERA_HZ % ARM_HZ < CAMERA_HZ else ():
                data = payloads[tick * CAMERA_HZ // ARM_HZ % len(payloads)]
                if raw:
                    fields = height, width, "rgb8", 0, 3 * width, np.frombuffer(data, np.uint8)
                    write(camera.topic, time_ns, build(IMAGE, header(time_ns), *fields))
                else:
                    write(f"{camera.topic}/compressed", time_ns, jpeg_message(time_ns, name, data))
    return path


def our_frames(project: Project, bag: Path) -> list[np.ndarray]:
    episode = find_episode(project, str(bag)).every(REWARD_PERIOD_S)
    return [prepare_image(jpeg, REWARD_SIZE) for frames in episode.frames.values() for jpeg in frames]


def usual_frames(bag: Path) -> list[np.ndarray]:
    """rosbags, on the camera topics alone. Each frame is decoded in full, and only those needed are resized."""
    frames: dict[str, list[np.ndarray]] = {}
    with AnyReader([bag]) as reader:
        cameras = [each for each in reader.connections if each.msgtype in (IMAGE, COMPRESSED_IMAGE)]
        for connection, time_ns, data in reader.messages(cameras):
            message: Any = reader.deserialize(data, connection.msgtype)
            if connection.msgtype == IMAGE:
                picture = Image.frombytes("RGB", (message.width, message.height), message.data)
            else:
                (picture := Image.open(io.BytesIO(message.data))).load()
            kept = frames.setdefault(connection.topic, [])
            if (time_ns - reader.start_time) / 1e9 >= len(kept) * REWARD_PERIOD_S - 1e-3:
                size = REWARD_SIZE, REWARD_SIZE * picture.height // picture.width
                kept.append(np.asarray(picture.resize(size, Image.Resampling.BILINEAR)))
    return [frame for kept in frames.values() for frame in kept]


def seconds_for(work: Callable[[], object], runs: int = 3) -> float:
    """The median."""
    took = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        took.append(time.perf_counter() - start)
    return statistics.median(took)


def reading(project: Project, bag: Path) -> dict[str, float]:
    ours, usual = our_frames(project, bag), usual_frames(bag)
    # Ours adds each camera's last frame, if the period does not end on it.
    if (
        len(ours) - len(usual) not in (0, 2)
        or abs(ours[1][ours[1].any(axis=(1, 2))] - usual[1].astype(float)).mean() > 4
    ):
        raise AssertionError("the two readers disagree on the frames")
    ours_s, usual_s = seconds_for(lambda: our_frames(project, bag)), seconds_for(lambda: usual_frames(bag))
    return {"ours_s": ours_s, "rosbags_s": usual_s, "speedup": usual_s / ours_s}


def importing(project: Project, bag: Path) -> dict[str, float]:
    start = time.perf_counter()
    command = [sys.executable, "-c", PEAK_OF, *FPL, "import", str(bag), "--project", str(project.root)]
    peak_kib = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return {"peak_mib": peak_kib / 1024, "seconds": time.perf_counter() - start}


def sampling(project: Project, rng: np.random.Generator, batch: int = 32) -> dict[str, float]:
    infos, cameras = project.episodes.infos(), list(ROBOT.cameras)
    cache, loaded = FrameCache(project, infos, cameras, 224), [project.episodes.load(info.id) for info in infos]
    steps = np.array([info.steps for info in infos])

    def draw() -> tuple[np.ndarray, np.ndarray]:
        episodes = rng.choice(len(steps), batch, p=steps / steps.sum())
        return episodes, rng.integers(steps[episodes])

    def decode() -> np.ndarray:
        pairs = zip(*draw(), strict=True)
        return np.array([[prepare_image(loaded[e].frames[name][s], 224) for name in cameras] for e, s in pairs])

    cached, decoded = batch / seconds_for(lambda: cache.take(*draw()), 101), batch / seconds_for(decode, 9)
    return {"cached_per_s": cached, "decoded_per_s": decoded, "speedup": cached / decoded}


def starting(episodes: int) -> dict[str, float]:
    def command(*arguments: str) -> float:
        return seconds_for(lambda: subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL), 7)

    with scratch_project() as project:
        for number in range(episodes):
            info = EpisodeInfo(id=f"e{number}", task="a task", source="bag", recording=str(number), steps=300)
            (folder := project.episodes.folder / info.id).mkdir(parents=True)
            (folder / INFO_FILE).write_text(info.model_copy(update={"joint_names": ROBOT.arm.joints}).model_dump_json())
        return {
            "bare_python_s": command(sys.executable, "-c", "pass"),
            "help_s": command(*FPL, "--help"),
            "episodes_s": command(*FPL, "episodes", "--project", str(project.root)),
        }


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="the shorter bag's length")
    arguments = parser.parse_args()
    rng, seconds = np.random.default_rng(arguments.seed), arguments.seconds
    with scratch_project() as project:
        pictures = scenes(rng, (1280, 720))
        short, long = (write_bag(project.root / f"{n}s", n, pictures) for n in (seconds, 10 * seconds))
        raw = write_bag(project.root / "raw", seconds // 2, scenes(rng, (640, 480)), raw=True)
        read = {"jpeg": reading(project, short), "raw": reading(project, raw)}
        imports = {"short": importing(project, short), "long": importing(project, long)}
        samples = sampling(project, rng)
    startup = starting(1000)
    figures = {
        "read_speedup": read["jpeg"]["speedup"],
        "batch_samples_per_s": samples["cached_per_s"],
        "memory_growth": imports["long"]["peak_mib"] / imports["short"]["peak_mib"],
        "startup_s": max(startup["help_s"], startup["episodes_s"]),
    }
    report(figures | {"read": read, "import": imports, "samples": samples, "startup": startup}, TARGETS)


if __name__ == "__main__":
    main()
