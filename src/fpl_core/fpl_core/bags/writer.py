"""Writing a rosbag2 folder (MCAP) that stock `ros2 bag` opens."""

import os
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import Writer

from fpl_core.bags.messages import stock_types

STORAGE_FILE = "episode_0.mcap"
METADATA_VERSION = 8  # The newest that Humble can parse; later releases read it too.


@cache
def _definition(type_name: str) -> bytes:
    return stock_types().generate_msgdef(type_name, ros_version=2)[0].encode()


class BagWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = (folder / STORAGE_FILE).open("xb")
        self._mcap = Writer(self._file)
        self._mcap.start(profile="ros2", library="fpl")
        self._channels: dict[str, tuple[int, str]] = {}
        self._counts: Counter[str] = Counter()
        self._span: tuple[int, int] | None = None

    def write(self, topic: str, time_ns: int, message: Any) -> None:
        type_name = message.__msgtype__
        self.write_serialised(topic, type_name, time_ns, bytes(stock_types().serialize_cdr(message, type_name)))

    def write_serialised(self, topic: str, type_name: str, time_ns: int, data: bytes) -> None:
        if topic not in self._channels:
            schema = self._mcap.register_schema(type_name, "ros2msg", _definition(type_name))
            channel = self._mcap.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})
            self._channels[topic] = channel, type_name
        self._mcap.add_message(self._channels[topic][0], time_ns, data, time_ns)
        self._counts[topic] += 1
        start, end = self._span or (time_ns, time_ns)
        self._span = min(start, time_ns), max(end, time_ns)

    def flush(self) -> None:
        """Make everything written so far survive a kill or a power cut."""
        self._mcap.flush()
        self._file.flush()
        os.fsync(self._file.fileno())

    def abandon(self) -> None:
        """Let go of the file as it is, unfinished."""
        self._file.raw.close()

    def close(self) -> None:
        self._mcap.finish()
        self._file.close()
        metadata = {"rosbag2_bagfile_information": self._metadata()}
        (self._folder / "metadata.yaml").write_text(yaml.safe_dump(metadata, sort_keys=False))

    def _metadata(self) -> dict[str, Any]:
        start, end = self._span or (0, 0)

        def extent() -> dict[str, Any]:
            return {
                "duration": {"nanoseconds": end - start},
                "starting_time": {"nanoseconds_since_epoch": start},
                "message_count": self._counts.total(),
            }

        topics = [
            {
                "topic_metadata": {
                    "name": topic,
                    "type": type_name,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": "",
                    "type_description_hash": "",
                },
                "message_count": self._counts[topic],
            }
            for topic, (_, type_name) in self._channels.items()
        ]
        return {
            "version": METADATA_VERSION,
            "storage_identifier": "mcap",
            **extent(),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [STORAGE_FILE],
            "files": [{"path": STORAGE_FILE, **extent()}],
            "custom_data": {},
            "ros_distro": "",
        }
