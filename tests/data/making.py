"""Recordings as other people's tools write them. No writer of ours is used."""

import contextlib
import io
import json

import av
import numpy as np
from mcap.writer import Writer as McapWriter
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from fpl_bringup.cli.main import app
from fpl_core.bags.messages import IMAGE, build, header, jpeg_message, named_values, stock_types
from fpl_core.pictures.images import decode_jpeg
from fpl_core.readers.recording import Importer
from fpl_core.readers.source import ImportOptions
from tests.support import HOME, ROBOT, jpeg

EPOCH = 1_700_000_000 * 10**9
ARM, KNUCKLE = list(ROBOT.arm.joints), ROBOT.gripper.joint
RED = (200, 30, 10)


def ns(seconds):
    return EPOCH + round(seconds * 1e9)


def ticks(end, hertz, start=0.0):
    return start + np.arange(round((end - start) * hertz) + 1) / hertz


def pose(seconds):
    return HOME + 0.1 * seconds * np.arange(1, 8) / 7


def colour(seconds):
    """Red, with the time in its green."""
    return 220, round(seconds * 30) % 250, 10


def seen(frame):
    return np.asarray(decode_jpeg(frame)).mean(axis=(0, 1))


def shown_times(frames):
    return np.array([seen(frame)[1] / 30 for frame in frames])


def camera(topic="/camera/image/compressed", times=None, stamp=ns, delay=0.0):
    times = ticks(2, 15) if times is None else times
    return [(ns(t + delay), topic, jpeg_message(stamp(t), "camera", jpeg(colour(t), (16, 16)))) for t in times]


def raw_camera(topic, encoding, pixel, times=None):
    data = np.tile(np.array(pixel, np.uint8), 64)
    fields = 8, 8, encoding, 0, 8 * len(pixel), data
    return [(ns(t), topic, build(IMAGE, header(ns(t)), *fields)) for t in (ticks(2, 15) if times is None else times)]


def joints(topic="/joint_states", names=ARM, values=pose, times=None, stamp=ns):
    times = ticks(2, 30) if times is None else times
    return [(ns(t), topic, named_values(stamp(t), names, values(t))) for t in times]


def gripper(topic="/gripper/joint_states", times=None):
    return joints(topic, [KNUCKLE], lambda t: [ROBOT.gripper.position(t / 4)], times)


def commands(times, topic="/arm/joint_trajectory", ahead_s=0):
    def message(t):
        due, none = build("builtin_interfaces/msg/Duration", ahead_s, 0), np.empty(0)
        point = build("trajectory_msgs/msg/JointTrajectoryPoint", (pose(t) + 0.1)[::-1].copy(), none, none, none, due)
        return build("trajectory_msgs/msg/JointTrajectory", header(0), ARM[::-1], [point])

    return [(ns(t), topic, message(t)) for t in times]


def in_order(messages):
    return sorted(messages, key=lambda item: item[0])


def write_mcap(path, messages, types=None, **options):
    """A lone file, in the order given."""
    types = types or stock_types()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        writer, channels = McapWriter(file, **options), {}
        writer.start("ros2")
        for time, topic, message in messages:
            kind = message.__msgtype__
            if topic not in channels:
                schema = writer.register_schema(kind, "ros2msg", types.generate_msgdef(kind, 2)[0].encode())
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            writer.add_message(channels[topic], time, bytes(types.serialize_cdr(message, kind)), time)
        writer.finish()
    return path


def write_rosbag2(path, messages, storage="MCAP", compression=None, version=8):
    writer = rosbag2.Writer(path, version=version, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    return _fill(writer, messages, stock_types(), lambda data, kind: data)


def write_ros1(path, messages, compression=None):
    writer, types = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
    writer.chunk_threshold = 4096
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    return _fill(writer, messages, types, stock_types().cdr_to_ros1)


def _fill(writer, messages, types, convert):
    with writer:
        connections = {}
        for time, topic, message in in_order(messages):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            writer.write(connections[topic], time, convert(stock_types().serialize_cdr(message, kind), kind))
    return writer.path


def write_video(path, pictures, fps=15, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", rate=fps, options={"crf": "4", "g": "10", "preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = pictures[0].size
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return path


def film(times, size=(32, 16)):
    return [Image.new("RGB", size, colour(t)) for t in times]


def bring_in(project, *paths, **options):
    """The episodes as the project now holds them, and the faults."""
    importer = Importer(project, ImportOptions(**options))
    return [project.episodes.load(each.info.id) for each in importer.add(paths)], list(importer.faults)


def run(*arguments, status=None):
    """The `fpl` command's output, without the cost of a new process."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert app([*map(str, arguments)], prog_name="fpl", standalone_mode=False) == status
    return json.loads(output.getvalue()) if "--json" in arguments else output.getvalue()
