"""Streaming any ROS 2 bag: a folder or a bare file, MCAP or sqlite3, whole or damaged."""

import io
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import zstandard
from mcap.writer import MCAP0_MAGIC

from epuck_rl.errors import InputError
from epuck_rl.files import read_yaml
from epuck_rl.runs.bags.blocks import MAX_RECORD_BYTES, ZSTD_MAGIC, Batch, Findings, Wanted
from epuck_rl.runs.bags.mcap_reader import McapReader
from epuck_rl.runs.bags.sqlite_reader import sqlite_batches

SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


class Bag:
    """The bag at `path`, which may also be a run's folder or a bag's metadata.yaml."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.name == "metadata.yaml":
            path = path.parent
        self.path = path / "bag" if (path / "bag").is_dir() else path
        self.findings = Findings()
        """Filled in while `batches` is read."""

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        """All messages, each topic's in the order received. Only wanted topics come with data."""
        for file in self._files() if self.path.is_dir() else [self.path]:
            for batch in self._read(file, wanted):
                if wanted(batch.topic) and batch.data.startswith(ZSTD_MAGIC, batch.starts[0]):
                    yield from _inflated(batch)
                else:
                    yield batch
        if self.findings.damage and not self.findings.topics:
            damage = self.findings.damage[0].partition(";")[0]
            raise InputError(f"{self.path}: nothing can be read: {damage}")

    def _files(self) -> list[Path]:
        present = {f.name for f in self.path.iterdir() if f.name.lower().endswith(SUFFIXES)}
        # `ros2 bag play` leaves an unpacked copy beside each compressed file.
        names = [name for name in present if f"{name}.zstd" not in present]
        if not names:
            raise InputError(f"{self.path}: not a bag or a run: it has no .mcap or .db3 file")
        with suppress(InputError, KeyError, TypeError):  # the files can do without metadata
            metadata = read_yaml(self.path / "metadata.yaml")["rosbag2_bagfile_information"]
            listed = [Path(name).name for name in metadata["relative_file_paths"]]
            if present.intersection(listed):
                self.findings.damage += [f"{n} is missing" for n in listed if n not in present]
        return [self.path / name for name in sorted(names, key=_by_number)]

    def _read(self, file: Path, wanted: Wanted) -> Iterator[Batch]:
        with ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(file.open("rb"))
            packed = stream.read(4) == ZSTD_MAGIC
            stream.seek(0)
            if packed:
                raw: Any = zstandard.ZstdDecompressor().stream_reader(stream, closefd=False)
                stream = io.BufferedReader(raw)
            magic = b""
            with suppress(zstandard.ZstdError):
                magic = stream.read(len(MCAP0_MAGIC))
            if magic == MCAP0_MAGIC:
                yield from McapReader(stream, file.name, self.findings).batches()
            elif magic == b"SQLite f":
                database = file
                if packed:  # SQLite cannot read a stream
                    database = Path(stack.enter_context(tempfile.TemporaryDirectory()), "bag.db3")
                    with database.open("wb") as copy, suppress(zstandard.ZstdError):
                        copy.write(magic)
                        shutil.copyfileobj(stream, copy)
                yield from sqlite_batches(database, file.name, self.findings, wanted)
            elif magic == b"#ROSBAG ":
                self.findings.note(f"{file.name} is a ROS 1 bag, for rosbags-convert")
            else:
                cause = "not an MCAP or sqlite3 bag" if file.stat().st_size else "empty"
                self.findings.note(f"{file.name} is {cause}")


def _inflated(batch: Batch) -> Iterator[Batch]:
    """Undo rosbag2's compression of single messages; CDR never starts like zstd."""
    decompressor, payloads, size, done = zstandard.ZstdDecompressor(), [], 0, 0
    for packed in batch.payloads():
        payloads.append(b"")
        with suppress(zstandard.ZstdError):
            if zstandard.frame_content_size(packed) <= MAX_RECORD_BYTES:
                payloads[-1] = decompressor.decompress(packed, MAX_RECORD_BYTES)
        size += len(payloads[-1])
        end = done + len(payloads)
        if size > 10 * len(batch.data) or end == len(batch.times):
            yield Batch.of(batch.topic, batch.times[done:end], payloads)
            payloads, size, done = [], 0, end


def _by_number(name: str) -> list[str | int]:
    """bag_2 comes before bag_10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
