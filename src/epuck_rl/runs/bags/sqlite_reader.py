"""Reading rosbag2's sqlite3 storage, as far as it goes."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from epuck_rl.runs.bags.blocks import BLOCK_BYTES, Batch, Findings, Topic, Wanted, by_topic

Row = tuple[int, int, bytes]


def sqlite_batches(path: Path, name: str, findings: Findings, wanted: Wanted) -> Iterator[Batch]:
    # A killed recorder leaves its last messages in a write-ahead log, which `immutable` ignores.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    topics: dict[int, Topic] = {}
    rows: list[Row] = []
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # lets a file that is cut short open
            for id_, topic, type_name in database.execute("SELECT id, name, type FROM topics"):
                topics[int(id_)] = Topic(str(topic), str(type_name))
            findings.topics |= dict.fromkeys(topics.values())
            ids = ",".join(str(id_) for id_, topic in topics.items() if wanted(topic))
            size = 0
            for row in database.execute(
                "SELECT CAST(topic_id AS INTEGER), CAST(timestamp AS INTEGER),"
                f" CASE WHEN topic_id IN ({ids}) THEN CAST(data AS BLOB) ELSE x'' END"
                " FROM messages ORDER BY id"
            ):
                rows.append(row)
                size += 100 + len(row[2])
                if size >= BLOCK_BYTES:
                    yield from _split(rows, topics)
                    rows, size = [], 0
    except (sqlite3.Error, TypeError, ValueError) as error:
        if not topics and "no such" in str(error):
            findings.note(f"{name} is a database, but not a bag")
        else:
            findings.note(f"{name} is cut short or damaged; what it holds was read")
    yield from _split([row for row in rows if None not in row], topics)


def _split(rows: list[Row], topics: dict[int, Topic]) -> Iterator[Batch]:
    if rows:
        ids, times, payloads = zip(*rows, strict=True)
        received = np.array(times, np.int64)
        for id_, own in by_topic(np.array(ids, np.int64), received):
            if id_ in topics:
                yield Batch.of(topics[id_], received[own], [payloads[i] for i in own.tolist()])
