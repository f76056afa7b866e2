"""Reading an MCAP file from its start, so that it needs no index and may end anywhere."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import IO

import lz4.frame
import numpy as np
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode

from epuck_rl.runs.bags.blocks import (
    BLOCK_BYTES,
    MAX_RECORD_BYTES,
    STORY,
    Batch,
    Findings,
    Topic,
    by_topic,
    numbers_at,
)
from epuck_rl.runs.bags.mcap_writer import MESSAGE_HEAD, RECORD_HEAD

_KEPT = {Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE, Opcode.ATTACHMENT}
_MALFORMED = (McapError, struct.error, ValueError, RuntimeError, zstandard.ZstdError)


class McapReader:
    """Reads `stream`, which stands just after the magic number."""

    def __init__(self, stream: IO[bytes], name: str, findings: Findings) -> None:
        self._stream, self._name, self._findings = stream, name, findings
        self._types: dict[int, str] = {}
        self._topics: dict[int, Topic] = {}

    def batches(self) -> Iterator[Batch]:
        block, starts = bytearray(), []
        for plain in self._runs_of_records():
            starts += _record_starts(plain, len(block))
            block += plain
            if len(block) >= BLOCK_BYTES:
                yield from self._split(bytes(block), np.array(starts, np.int64))
                block, starts = bytearray(), []
        yield from self._split(bytes(block), np.array(starts, np.int64))

    def _runs_of_records(self) -> Iterator[bytes]:
        read = self._stream.read
        try:
            while len(head := read(RECORD_HEAD.size)) == RECORD_HEAD.size:
                opcode, length = RECORD_HEAD.unpack(head)
                if opcode == Opcode.FOOTER:
                    return
                if opcode == 0 or length > MAX_RECORD_BYTES:
                    limit = f"{MAX_RECORD_BYTES // 10**6} MB"
                    self._note(f"is damaged, or has a record over {limit}; the rest is left out")
                    return
                body = read(length)
                if opcode in _KEPT:
                    yield head + body
                elif opcode == Opcode.CHUNK:
                    yield self._unpacked(body, whole=len(body) == length)
        except zstandard.ZstdError:
            pass
        self._note("is cut short; what it holds was read")

    def _unpacked(self, chunk: bytes, whole: bool) -> bytes:
        """A chunk's records; from one that is cut short, as many as are there."""
        try:
            size, crc, name_length = struct.unpack_from("<16xQII", chunk)
            compression = chunk[32 : 32 + name_length].decode()
            (packed_size,) = struct.unpack_from("<Q", chunk, 32 + name_length)
            packed = chunk[40 + name_length : 40 + name_length + packed_size]
            if size > MAX_RECORD_BYTES:
                raise ValueError(f"over the limit of {MAX_RECORD_BYTES // 10**6} MB")
            if compression == "zstd":
                plain = zstandard.ZstdDecompressor().stream_reader(packed).read(size)
            elif compression == "lz4":
                plain = lz4.frame.LZ4FrameDecompressor().decompress(packed, size)
            elif compression == "":
                plain = packed
            else:
                raise ValueError(f"unknown compression {compression[:20]!r}")
            if whole and (len(plain) != size or (crc and zlib.crc32(plain) != crc)):
                raise ValueError("wrong checksum")
        except _MALFORMED as error:
            if whole:
                self._note(f"has a damaged chunk, which is left out ({error})")
            return b""
        return plain

    def _split(self, data: bytes, starts: np.ndarray) -> Iterator[Batch]:
        opcodes = numbers_at(data, "u1", starts)
        ends = starts + RECORD_HEAD.size + numbers_at(data, "<i8", starts + 1)
        is_message = (opcodes == Opcode.MESSAGE) & (ends - starts >= MESSAGE_HEAD.size)
        for start, end in zip(starts[~is_message], ends[~is_message], strict=True):
            self._declare(data[start], data[start + RECORD_HEAD.size : end])
        starts, ends = starts[is_message], ends[is_message]
        channels, times = numbers_at(data, "<u2", starts + 9), numbers_at(data, "<i8", starts + 15)
        for channel, rows in by_topic(channels, times):
            if topic := self._topics.get(channel):
                yield Batch(topic, times[rows], data, starts[rows] + MESSAGE_HEAD.size, ends[rows])
            else:
                self._note("has messages of an undeclared topic, which are left out")

    def _declare(self, opcode: int, body: bytes) -> None:
        fields = ReadDataStream(io.BytesIO(body))
        try:
            if opcode == Opcode.SCHEMA:
                schema = records.Schema.read(fields)
                self._types[schema.id] = schema.name
            elif opcode == Opcode.CHANNEL:
                channel = records.Channel.read(fields)
                type_name = self._types.get(channel.schema_id, "unknown")
                if channel.message_encoding != "cdr":
                    type_name += f" ({channel.message_encoding})"
                self._topics[channel.id] = topic = Topic(channel.topic, type_name)
                self._findings.topics[topic] = None
            elif opcode == Opcode.ATTACHMENT:
                attachment = records.Attachment.read(fields)
                if attachment.name == STORY:
                    self._findings.story = attachment.data
        except _MALFORMED:
            self._note("has a damaged declaration, which is left out")

    def _note(self, damage: str) -> None:
        self._findings.note(f"{self._name} {damage}")


def _record_starts(data: bytes, base: int) -> list[int]:
    """Where each whole record starts. This is the only loop over every message of a bag."""
    length_at, starts = struct.Struct("<xQ").unpack_from, []
    position, last_head = 0, len(data) - RECORD_HEAD.size
    while position <= last_head:
        starts.append(base + position)
        position += 9 + length_at(data, position)[0]
    return starts[:-1] if position > len(data) else starts
