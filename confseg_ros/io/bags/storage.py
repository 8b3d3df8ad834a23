"""One storage file of a bag: db3, MCAP or ROS 1, plain or zstd. The file is never written to."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw
from rosbags import rosbag1, rosbag2

from confseg_ros.errors import ConfsegError
from confseg_ros.io.bags.records import Record, scan_mcap, scan_ros1, unpacked
from confseg_ros.io.frames import Findings
from confseg_ros.io.pictures import refuse_lfs_pointer

_KINDS = (".db3", ".mcap", ".bag")
_BLOCK_BYTES = 1 << 17


def storage_kind(path: Path) -> str | None:
    """A storage file's suffix, which is .db3, .mcap or .bag; None for any other file."""
    suffix = Path(plain_file_name(path)).suffix.lower()
    return suffix if suffix in _KINDS else None


def plain_file_name(path: Path) -> str:
    """A storage file's name before it was compressed, or after it was closed."""
    return path.name.removesuffix(".zstd").removesuffix(".active")


def count_messages(path: Path, findings: Findings) -> Counter[tuple[str, str]]:
    """How many messages a file holds of each topic and type."""
    refuse_lfs_pointer(path)
    counts: Counter[tuple[str, str]] = Counter()
    with _readable(path, findings) as file, _salvaging(path, findings):
        if storage_kind(path) == ".db3":
            with closing(_connect(file)) as database:
                topics = _topics(database)
                for (topic_id,) in database.execute("SELECT topic_id FROM messages NOT INDEXED"):
                    counts[topics[topic_id]] += 1
            return counts
        with suppress(Exception), _indexed(file) as reader:
            for connection in reader.connections:
                counts[connection.topic, connection.msgtype] += connection.msgcount
            return +counts
        for record in _scan(file):
            counts[record.topic, record.type] += 1
    return counts


def read_messages(path: Path, topic: str, count: int, findings: Findings) -> Iterator[bytes]:
    """A topic's `count` serialised messages in the order of recording, or all that are left."""
    with _readable(path, findings) as file, _salvaging(path, findings):
        if storage_kind(path) == ".db3":
            yield from _database_messages(file, path, topic, findings)
            return
        done = 0
        with suppress(Exception), _indexed(file) as reader:
            for _, _, data in reader.messages([c for c in reader.connections if c.topic == topic]):
                yield data
                done += 1
        if done < count:
            yield from islice((r.data for r in _scan(file) if r.topic == topic), done, None)


def _indexed(file: Path) -> rosbag1.Reader | rosbag2.Reader:
    return rosbag1.Reader(file) if storage_kind(file) == ".bag" else rosbag2.Reader(file)


def _scan(file: Path) -> Iterator[Record]:
    with file.open("rb") as stream:
        yield from (scan_ros1 if storage_kind(file) == ".bag" else scan_mcap)(stream)


def _connect(file: Path) -> apsw.Connection:
    """Open a db3. rosbags would refuse one that is cut short, and miss what its log holds."""
    options = "mode=rw" if _write_ahead_log(file) else "immutable=1"
    flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
    database = apsw.Connection(f"{file.absolute().as_uri()}?{options}", flags=flags)
    # Despite its name, this is what lets SQLite read a file shorter than its header says.
    database.execute("PRAGMA writable_schema=ON")
    return database


def _topics(database: apsw.Connection) -> dict[int, tuple[str, str]]:
    rows = database.execute("SELECT id, name, type FROM topics")
    return {topic_id: (name, kind) for topic_id, name, kind in rows}


def _database_messages(file: Path, path: Path, topic: str, findings: Findings) -> Iterator[bytes]:
    with closing(_connect(file)) as database:
        wanted = {key for key, (name, _) in _topics(database).items() if name == topic}
        rows = []
        with _salvaging(path, findings):
            for row in database.execute("SELECT timestamp, id, topic_id FROM messages NOT INDEXED"):
                if row[2] in wanted:
                    rows.append(row)  # noqa: PERF401 (keeps the rows before an error)
        for _, key, _ in sorted(rows):
            with _salvaging(path, findings):
                yield database.execute("SELECT data FROM messages WHERE id = ?", (key,)).get


def _write_ahead_log(path: Path) -> Path | None:
    log = path.with_name(f"{path.name}-wal")
    return log if log.is_file() and log.stat().st_size else None


@contextmanager
def _readable(path: Path, findings: Findings) -> Iterator[Path]:
    """Yield the file itself, or a scratch copy where reading it needs writing."""
    log = _write_ahead_log(path)
    if path.suffix != ".zstd" and not log:
        yield path
        return
    with TemporaryDirectory(prefix="confseg-") as scratch:
        copy = Path(scratch, plain_file_name(path))
        try:
            if log:
                shutil.copyfile(path, copy)
                shutil.copyfile(log, f"{copy}-wal")
            else:
                with copy.open("wb") as out:
                    out.writelines(_unpacked_blocks(path, findings))
        except OSError as error:
            raise ConfsegError(
                f"{path} must be unpacked to be read, which failed: {error}. "
                "Set TMPDIR to a folder with room for it."
            ) from error
        yield copy


def _unpacked_blocks(path: Path, findings: Findings) -> Iterator[bytes]:
    with path.open("rb") as packed, _salvaging(path, findings):
        stream = unpacked(packed, "zstd")
        while block := stream.read1(_BLOCK_BYTES):
            yield block


@contextmanager
def _salvaging(path: Path, findings: Findings) -> Iterator[None]:
    """End a read at damage, keeping what it has given so far."""
    try:
        yield
    except Exception as error:  # noqa: BLE001 (damage shows as any error of five libraries)
        findings.add(f"{path} is cut short or damaged ({error})", lost=True)
