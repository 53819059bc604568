import base64
import io
import json
from fractions import Fraction

import av
import numpy as np
import pytest
from mcap.writer import Writer
from PIL import Image
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from fpl_core.bags.messages import COMPRESSED_IMAGE, build, header, jpeg_message
from fpl_core.readers import bag_frames
from fpl_core.readers.recording import find_episode
from tests.data.making import (
    RED,
    bring_in,
    camera,
    film,
    joints,
    ns,
    raw_camera,
    run,
    seen,
    shown_times,
    ticks,
    write_mcap,
)
from tests.support import jpeg

DEPTH = np.array([[0, 1500], [40000, 500]], np.uint16)


def compressed_depth():
    Image.fromarray(DEPTH).save(png := io.BytesIO(), "PNG")
    data = np.frombuffer(bytes(12) + png.getvalue(), np.uint8)
    return [(ns(0), "/range/compressedDepth", build(COMPRESSED_IMAGE, header(0), "16UC1; compressedDepth png", data))]


def test_cameras_are_told_from_depth_infrared_right_lenses_and_their_own_twins(imported):
    messages = (
        raw_camera("/zed/left/image", "bgra8", (10, 30, 200, 255))
        + raw_camera("/zed/right/image", "bgra8", (0, 0, 0, 255))
        + camera("/zed/left/image/compressed", ticks(2, 5))
        + raw_camera("hand/color", "rgb8", (10, 30, 200))
        + raw_camera("/hand/infra1", "mono8", (9,))
        + raw_camera("/hand/aligned", "16UC1", (9, 9))
        + compressed_depth()
    )
    frames = imported(messages).frames
    np.testing.assert_allclose([seen(frames[name][0]) for name in ("exterior", "wrist")], [RED, RED[::-1]], atol=3)


def test_two_unnamed_cameras_are_a_question(imported, refused):
    messages = raw_camera("/cam0", "rgb8", RED) + raw_camera("/cam1", "bgr8", RED) + compressed_depth()

    assert "/cam0, /cam1. Choose with `fpl import --camera exterior=" in refused(messages)
    assert "Choose from: /cam0, /cam1." in refused(messages, cameras={"wrist": "range/compressedDepth"})
    episode = imported(messages, cameras={"exterior": "cam1"})
    np.testing.assert_allclose(seen(episode.frames["exterior"][0]), RED[::-1], atol=3)


def test_depth_keeps_its_sixteen_bits_behind_a_header_or_in_either_byte_order(tmp_path):
    big = raw_camera("/big", "16UC1", (1, 2))
    big[0][2].is_bigendian = 1
    topics = run("inspect", write_mcap(tmp_path / "depth.mcap", compressed_depth() + big), "--json")["topics"]
    assert [(t["mean_valid"], t["mean_rgb"]) for t in topics.values()] == [(258, None), (14000, None)]


def test_a_short_frame_is_counted_with_its_topic_time_and_sizes(imported):
    messages = raw_camera("/cam", "rgb8", RED)
    messages[15][2].data = messages[15][2].data[:30]
    episode = imported(messages)

    assert "1 bad messages on /cam, the first at 1700000001.000 s" in episode.info.flags[0]
    assert "needs 192 bytes in rows of 24, but has 30" in episode.info.flags[0]
    np.testing.assert_allclose([seen(frame) for frame in episode.frames["exterior"]], [RED] * 31, atol=3)


def test_a_frame_that_fails_to_decode_gives_way_to_the_last_good_one_but_not_for_long(imported, refused):
    def broken(start, end):
        junk = b"\xff\xd8\xff junk \xff\xd9"
        return [(t, topic, jpeg_message(t, "", junk) if ns(start) < t < ns(end) else m) for t, topic, m in whole]

    whole = camera(times=ticks(4, 15))
    episode = imported(broken(0.99, 1.1))
    assert episode.info.flags[0].startswith("2 bad messages on /camera")
    assert episode.frames["exterior"][14:17] == [bytes(whole[14][2].data)] * 3
    assert "too many frames on /camera/image/compressed are bad" in refused(broken(0.5, 3.5))


def h264_packets(b_frames):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 32, 16, "yuv420p", Fraction(1, 15)
    encoder.options = {"crf": "4", "g": "10", "bf": str(b_frames), "x264-params": "scenecut=0:b-adapt=0"}
    frames = [av.VideoFrame.from_image(picture) for picture in film(ticks(2, 15))]
    for index, frame in enumerate(frames):
        frame.pts = index
    return [np.frombuffer(packet, np.uint8) for frame in [*frames, None] for packet in encoder.encode(frame)]


@pytest.mark.parametrize(
    ("kind", "definition", "b_frames"),
    [
        (COMPRESSED_IMAGE, None, 2),
        ("foxglove_msgs/msg/CompressedVideo", "builtin_interfaces/Time timestamp\nuint8[] data\nstring format", 0),
        ("ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "std_msgs/Header header\nstring encoding\nuint8[] data", 0),
    ],
)
def test_h264_packets_are_decoded_from_the_first_key_frame(project, tmp_path, kind, definition, b_frames):
    types = get_typestore(Stores.ROS2_JAZZY)
    types.register(get_types_from_msg(definition, kind) if definition else {})

    def message(time, data):
        fields = {"header": header(time), "timestamp": header(time).stamp, "format": "h264", "encoding": "libx264"}
        return types.types[kind](
            data=data, **{name: fields[name] for name, _ in types.fielddefs[kind][1] if name != "data"}
        )

    times = map(ns, ticks(2, 15))
    messages = [(time, "/video", message(time, data)) for time, data in zip(times, h264_packets(b_frames), strict=True)]
    bag = write_mcap(tmp_path / "video.mcap", messages[3:], types)
    (episode,), _ = bring_in(project, bag)

    np.testing.assert_allclose(shown_times(episode.frames["exterior"]), ticks(2, 15)[10:], atol=0.1)
    assert (np.diff(shown_times(episode.frames["exterior"])) >= 0).all()
    assert episode.info.flags[0].startswith("7 bad messages on /video")
    np.testing.assert_allclose(run("inspect", bag, "--json")["topics"]["/video"]["mean_rgb"], (220, 20, 10), atol=4)


def test_the_channels_encoding_chooses_the_decoder_or_a_plain_refusal(project, tmp_path):
    data = json.dumps({"format": "jpeg", "data": base64.b64encode(jpeg(RED)).decode()}).encode()
    for encoding in ("json", "protobuf"):
        with (tmp_path / f"{encoding}.mcap").open("wb") as file:
            (writer := Writer(file)).start()
            channel = writer.register_channel(
                "/cam", encoding, writer.register_schema("foxglove.CompressedImage", "", b"")
            )
            writer.add_message(channel, ns(0), data, ns(0))
            writer.finish()
    (episode,), (fault,) = bring_in(project, tmp_path / "json.mcap", tmp_path / "protobuf.mcap")

    np.testing.assert_allclose(seen(episode.frames["exterior"][0]), RED, atol=3)
    assert '/cam is stored as "protobuf", which cannot be decoded' in fault


def test_a_bag_read_in_place_decodes_only_the_frames_looked_at_and_equals_its_import(project, tmp_path, monkeypatch):
    bag = write_mcap(tmp_path / "run.mcap", camera(times=ticks(2, 30)) + joints(), chunk_size=1000)
    (stored,), _ = bring_in(project, bag)
    decoded, to_jpeg = [], bag_frames.to_jpeg
    monkeypatch.setattr(bag_frames, "to_jpeg", lambda *arguments: decoded.append(1) or to_jpeg(*arguments))

    assert find_episode(project, str(bag)).every(1.0).frames == stored.every(1.0).frames
    assert len(decoded) == 3


def test_large_frames_are_shrunk_and_small_jpegs_are_kept_as_they_are(imported):
    small, large = jpeg(RED, (64, 48)), jpeg(RED, (1280, 720))
    frames = imported(
        [(ns(0), t, jpeg_message(ns(0), "", j)) for t, j in (("/wrist", small), ("/front", large))]
    ).frames
    assert (frames["wrist"], Image.open(io.BytesIO(frames["exterior"][0])).size) == ([small], (320, 180))
