"""MCAP and ROS 1 files read front to back, for when a power loss has left them with no index.

The libraries need the index, or drop the whole chunk that was being written.
"""

import bz2
import struct
import sys
from collections.abc import Iterator
from io import BufferedIOBase, BytesIO
from typing import NamedTuple, TypeVar

import lz4.frame
from rosbags.rosbag1.reader import Header, RecordType, normalize
from rosbags.typesys.msg import normalize_msgtype

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

T = TypeVar("T")
MAX_RECORD_BYTES = 1 << 30
_PADDING = 3
_MCAP_MAGIC, _ROS1_MAGIC = b"\x89MCAP0\r\n", b"#ROSBAG V2.0\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 2, 3, 4, 5, 6


class Record(NamedTuple):
    """One stored message, still serialised."""

    topic: str
    type: str
    data: bytes


class _UnwrittenError(Exception):
    """Zeros where a record should start: the file had grown before its data reached the disk."""


def unpacked(stream: BufferedIOBase, compression: str) -> BufferedIOBase:
    """Decompress as a stream, so that what lies before a cut can still be read."""
    if compression in {"", "none"}:
        return stream
    opened: BufferedIOBase = {"zstd": zstd, "lz4": lz4.frame, "bz2": bz2}[compression].open(
        stream, "rb"
    )
    return opened


def scan_mcap(stream: BufferedIOBase) -> Iterator[Record]:
    """Yield an MCAP file's messages, raising at the place where it is damaged."""
    if stream.read(len(_MCAP_MAGIC)) != _MCAP_MAGIC:
        raise ValueError("not an MCAP file")
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    for opcode, data in _written(_mcap_records(stream)):
        body = BytesIO(data)
        if opcode == _FOOTER:
            return
        if opcode == _SCHEMA:
            schema = _number(body, "<H")
            types[schema] = _sized(body).decode()
        elif opcode == _CHANNEL:
            channel, schema = _number(body, "<H"), _number(body, "<H")
            channels[channel] = (_sized(body).decode(), types.get(schema, ""))
        elif opcode == _MESSAGE:
            yield Record(*channels[_number(body, "<H20x")], body.read())
    raise EOFError("the recording was never closed")


def scan_ros1(stream: BufferedIOBase) -> Iterator[Record]:
    """Yield a ROS 1 bag's messages, raising at the place where it is damaged."""
    if stream.read(len(_ROS1_MAGIC)) != _ROS1_MAGIC:
        raise ValueError("not a ROS 1 bag")
    connections: dict[int, tuple[str, str]] = {}
    for header, data in _written(_ros1_records(stream)):
        if header.get_uint8("op") == RecordType.CONNECTION:
            kind = normalize_msgtype(_ros1_header(data).get_string("type"))
            connections[header.get_uint32("conn")] = (normalize(header.get_string("topic")), kind)
        elif header.get_uint8("op") == RecordType.MSGDATA:
            yield Record(*connections[header.get_uint32("conn")], data)
    raise EOFError("the recording was never closed")


def _written(records: Iterator[tuple[T, bytes]]) -> Iterator[tuple[T, bytes]]:
    """Hold each record back until the next has begun, since a run of zeros may start inside it."""
    held: list[tuple[T, bytes]] = []
    try:
        for record in records:
            yield from held
            held = [record]
    except _UnwrittenError:
        yield from (record for record in held if not record[1].endswith(bytes(_PADDING + 1)))
        raise EOFError("its end was never written") from None
    except Exception:
        yield from held
        raise
    yield from held


def _mcap_records(stream: BufferedIOBase) -> Iterator[tuple[int, bytes]]:
    while first := stream.read(1):
        opcode, length = first[0], _number(stream, "<Q")
        if opcode == 0:
            raise _UnwrittenError
        if opcode != _CHUNK:
            yield opcode, _exactly(stream, length)
            continue
        _exactly(stream, 28)  # Two times, a size and a checksum.
        compression = _sized(stream).decode()
        chunk = BytesIO(stream.read(min(_number(stream, "<Q"), MAX_RECORD_BYTES)))
        yield from _mcap_records(unpacked(chunk, compression))


def _ros1_records(stream: BufferedIOBase) -> Iterator[tuple[Header, bytes]]:
    while first := stream.read(4):
        if not any(first):
            raise _UnwrittenError
        header = _ros1_header(_exactly(stream, int.from_bytes(first, "little")))
        if header.get_uint8("op") != RecordType.CHUNK:
            yield header, _sized(stream)
            continue
        # A chunk's length is filled in when it is closed: until then it runs to the file's end.
        chunk = BytesIO(stream.read(min(_number(stream, "<I") or sys.maxsize, MAX_RECORD_BYTES)))
        yield from _ros1_records(unpacked(chunk, header.get_string("compression")))


def _ros1_header(fields: bytes) -> Header:
    return Header.read(BytesIO(len(fields).to_bytes(4, "little") + fields))


def _number(stream: BufferedIOBase, layout: str) -> int:
    return int(struct.unpack(layout, _exactly(stream, struct.calcsize(layout)))[0])


def _sized(stream: BufferedIOBase) -> bytes:
    return _exactly(stream, _number(stream, "<I"))


def _exactly(stream: BufferedIOBase, count: int) -> bytes:
    if count > MAX_RECORD_BYTES:
        raise ValueError(f"a record is past the limit of {MAX_RECORD_BYTES:,} bytes")
    data = stream.read(count)
    if len(data) < count:
        raise EOFError("it ends inside a record")
    return data
