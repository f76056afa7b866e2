"""An MCAP file that is complete and indexed after every chunk.

MCAP libraries write the index when they close, so a killed program leaves a file that most readers
refuse. Here each chunk is written together with a new index, over the previous one.
"""

import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

Message = tuple[int, int, bytes]
"""A channel's id, a time in nanoseconds, and CDR bytes."""

MESSAGE_HEAD = struct.Struct("<BQHIQQ")
"""Opcode, length of the rest, channel, sequence number, log time and publish time."""
RECORD_HEAD = struct.Struct("<BQ")
MEDIA_TYPE = "application/octet-stream"


class McapFile:
    def __init__(self, path: Path, attachments: Mapping[str, bytes]) -> None:
        self.path = path
        self.counts: Counter[int] = Counter()
        self.chunks = 0
        self.start = self.end = 0
        self._file = path.open("xb", buffering=0)
        self._declared: list[records.Schema | records.Channel] = []
        self._chunk_index = bytearray()
        self._attachments: list[records.AttachmentIndex] = []
        self._data_end = 0
        data = MCAP0_MAGIC + _encoded([records.Header("ros2", "epuck_rl")])
        for name, content in attachments.items():
            about: Any = {"create_time": 0, "log_time": 0, "name": name, "media_type": MEDIA_TYPE}
            record = _encoded([records.Attachment(data=content, **about)])
            place: Any = {"offset": len(data), "length": len(record), "data_size": len(content)}
            self._attachments.append(records.AttachmentIndex(**place, **about))
            data += record
        self._append(data)

    def declare(self, declarations: list[records.Schema | records.Channel]) -> None:
        """Add those of a growing list of schemas and channels that this file lacks."""
        if new := declarations[len(self._declared) :]:
            self._declared += new
            self._append(_encoded(new))

    def add_chunk(self, messages: list[Message]) -> None:
        channels, times, payloads = zip(*messages, strict=True)
        pack, rest = MESSAGE_HEAD.pack, MESSAGE_HEAD.size - RECORD_HEAD.size
        opcode = int(Opcode.MESSAGE)
        heads = [pack(opcode, rest + len(data), id_, 0, time, time) for id_, time, data in messages]
        plain = b"".join(chain.from_iterable(zip(heads, payloads, strict=True)))
        packed, start, end = zstandard.compress(plain, 1), min(times), max(times)
        chunk = records.Chunk("zstd", packed, end, start, zlib.crc32(plain), len(plain))
        data = _encoded([chunk])
        chunk_length = len(data)

        sizes = np.fromiter(map(len, payloads), np.int64) + MESSAGE_HEAD.size
        entries = np.column_stack([times, np.cumsum(sizes) - sizes]).astype("<u8")
        channel_ids, offsets, indexes = np.array(channels), {}, bytearray()
        for channel in np.unique(channel_ids).tolist():
            own = entries[channel_ids == channel]
            self.counts[channel] += len(own)
            offsets[channel] = self._data_end + chunk_length + len(indexes)
            indexes += RECORD_HEAD.pack(Opcode.MESSAGE_INDEX, 6 + own.nbytes)
            indexes += struct.pack("<HI", channel, own.nbytes) + own.tobytes()

        index = records.ChunkIndex(
            chunk_length=chunk_length,
            chunk_start_offset=self._data_end,
            compression=chunk.compression,
            compressed_size=len(packed),
            message_start_time=start,
            message_end_time=end,
            message_index_length=len(indexes),
            message_index_offsets=offsets,
            uncompressed_size=len(plain),
        )
        self._chunk_index += _encoded([index])
        self.start, self.end = min(start, self.start) if self.chunks else start, max(end, self.end)
        self.chunks += 1
        self._append(data + indexes)

    def close(self) -> None:
        self._file.close()

    def _append(self, data: bytes) -> None:
        self._file.seek(self._data_end)
        self._data_end += len(data)
        unwritten = memoryview(data + self._ending())
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]

    def _ending(self) -> bytes:
        """What follows the data: the summary, the offsets of its groups, and the footer."""
        schemas = [item for item in self._declared if isinstance(item, records.Schema)]
        channels = [item for item in self._declared if isinstance(item, records.Channel)]
        statistics = records.Statistics(
            attachment_count=len(self._attachments),
            channel_count=len(channels),
            channel_message_counts=self.counts,
            chunk_count=self.chunks,
            message_count=self.counts.total(),
            message_start_time=self.start,
            message_end_time=self.end,
            metadata_count=0,
            schema_count=len(schemas),
        )
        groups = {
            Opcode.SCHEMA: _encoded(schemas),
            Opcode.CHANNEL: _encoded(channels),
            Opcode.STATISTICS: _encoded([statistics]),
            Opcode.CHUNK_INDEX: bytes(self._chunk_index),
            Opcode.ATTACHMENT_INDEX: _encoded(self._attachments),
        }
        data_end = _encoded([records.DataEnd(0)])
        summary_start = position = self._data_end + len(data_end)
        offsets = []
        for opcode, group in groups.items():
            if group:
                offsets.append(records.SummaryOffset(opcode, position, len(group)))
                position += len(group)
        footer = _encoded([*offsets, records.Footer(summary_start, position, 0)])
        return b"".join([data_end, *groups.values(), footer, MCAP0_MAGIC])


def _encoded(items: Iterable[records.McapRecord]) -> bytes:
    builder = RecordBuilder()
    for item in items:
        item.write(builder)
    return builder.end()
