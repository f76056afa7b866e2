"""Recording a rosbag2 bag that any reader opens at any moment, also after a kill."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from mcap import records
from rosbags.typesys import Stores, get_typestore

from epuck_rl.errors import RunError
from epuck_rl.files import replacing
from epuck_rl.runs.bags.blocks import STORY
from epuck_rl.runs.bags.mcap_writer import McapFile, Message

FLUSH_SECONDS = 0.4
# Every chunk rewrites its file's index, so a long run is split to keep that index short.
CHUNKS_PER_FILE = 2000
# Humble's layout of metadata.yaml, which every later distribution reads too.
METADATA_VERSION = 5
_FOREVER = {"sec": 9223372036, "nsec": 854775807}


class BagWriter:
    """Adds a file to the bag in `folder`, new or old. A thread writes what has been queued."""

    def __init__(self, folder: Path, story: bytes = b"") -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._attachments = {STORY: story} if story else {}
        self._types = get_typestore(_distribution())
        self._declarations: list[records.Schema | records.Channel] = []
        self._schema_ids: dict[str, int] = {}
        self._topics: list[dict[str, str]] = []
        self._queue: deque[Message] = deque()
        self._earlier = _read_metadata(folder)
        self._file = self._next_file()
        self._described: dict[str, Any] = {}
        self._failure: OSError | None = None
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._flush()
        self._thread = threading.Thread(target=self._keep_flushing, daemon=True)
        self._thread.start()

    def topic(self, name: str, type_name: str, latched: bool = False) -> Callable[..., None]:
        """Declare a topic; returns its `write(nanoseconds, cdr_bytes)`."""
        qos = _qos(latched)
        with self._lock:
            if type_name not in self._schema_ids:
                id_ = self._schema_ids[type_name] = len(self._schema_ids) + 1
                text, _ = self._types.generate_msgdef(type_name, ros_version=2)
                self._declarations.append(records.Schema(id_, text.encode(), "ros2msg", type_name))
            self._topics.append(
                {"name": name, "type": type_name, "serialization_format": "cdr", **qos}
            )
            channel, schema = len(self._topics), self._schema_ids[type_name]
            self._declarations.append(records.Channel(channel, name, "cdr", qos, schema))
        enqueue = self._queue.append
        return lambda time, data: enqueue((channel, time, data))

    def write_queued(self) -> None:
        """Now, without waiting for the thread, which will bring the metadata up to date."""
        with self._lock:
            messages = [self._queue.popleft() for _ in range(len(self._queue))]
            if messages and self._file.chunks >= CHUNKS_PER_FILE:
                self._earlier = self._metadata()
                self._file.close()
                self._file = self._next_file()
            self._file.declare(self._declarations)
            if messages:
                self._file.add_chunk(messages)

    def _flush(self) -> None:
        self.write_queued()
        with self._lock:
            information = {"rosbag2_bagfile_information": self._metadata()}
        if information != self._described:
            with replacing(self._folder / "metadata.yaml") as file:
                yaml.dump(information, file, yaml.CSafeDumper, encoding="utf-8", sort_keys=False)
            self._described = information

    def check(self) -> None:
        """Raise if the disk has refused a write."""
        if self._failure:
            raise RunError(f"{self._folder}: cannot record: {self._failure.strerror}")

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._file.close()
        self.check()

    def _keep_flushing(self) -> None:
        try:
            for turn in itertools.count():
                if self._closing.wait(FLUSH_SECONDS):
                    break
                # The metadata of a fleet's hundreds of topics takes long, so it is written seldom.
                self.write_queued() if turn % (1 + len(self._topics) // 40) else self._flush()
            self._flush()
        except OSError as error:
            self._failure = error

    def _next_file(self) -> McapFile:
        paths = (self._folder / f"bag_{number}.mcap" for number in itertools.count())
        return McapFile(next(path for path in paths if not path.exists()), self._attachments)

    def _metadata(self) -> dict[str, Any]:
        """The earlier files' entries with the present file's added."""
        file = self._file
        entry = {"path": file.path.name, **_span(file.start, file.end, file.counts.total())}
        files = [*self._earlier["files"], entry]
        topics = {
            item["topic_metadata"]["name"]: dict(item)
            for item in self._earlier["topics_with_message_count"]
        }
        for channel, topic in enumerate(self._topics, start=1):
            item = topics.setdefault(topic["name"], {"topic_metadata": topic, "message_count": 0})
            item["message_count"] += file.counts[channel]
        used = [entry for entry in files if entry["message_count"]] or files
        starts = [entry["starting_time"]["nanoseconds_since_epoch"] for entry in used]
        end = max(at + e["duration"]["nanoseconds"] for at, e in zip(starts, used, strict=True))
        return {
            "version": METADATA_VERSION,
            "storage_identifier": "mcap",
            **_span(min(starts), end, sum(entry["message_count"] for entry in files)),
            "topics_with_message_count": list(topics.values()),
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [entry["path"] for entry in files],
            "files": files,
        }


def _read_metadata(folder: Path) -> dict[str, Any]:
    path = folder / "metadata.yaml"
    if not path.exists():
        return {"files": [], "topics_with_message_count": []}
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)["rosbag2_bagfile_information"]


def _span(start: int, end: int, count: int) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": start},
        "duration": {"nanoseconds": end - start},
        "message_count": count,
    }


def _distribution() -> Stores:
    """Humble's Range and Marker differ from those of later distributions."""
    return Stores.ROS2_HUMBLE if os.environ.get("ROS_DISTRO") == "humble" else Stores.ROS2_JAZZY


def _qos(latched: bool) -> dict[str, str]:
    """What `ros2 bag play` should offer, in the numbers of rmw's enumerations."""
    profile = {
        "history": 1,
        "depth": 1 if latched else 100,
        "reliability": 1,
        "durability": 1 if latched else 2,
        "deadline": dict(_FOREVER),
        "lifespan": dict(_FOREVER),
        "liveliness": 1,
        "liveliness_lease_duration": dict(_FOREVER),
        "avoid_ros_namespace_conventions": False,
    }
    return {"offered_qos_profiles": yaml.dump([profile], Dumper=yaml.CSafeDumper)}
