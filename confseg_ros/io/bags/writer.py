"""Masks as a ROS 2 bag in MCAP, which `ros2 bag play`, RViz and Foxglove open."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores

from confseg_ros.arrays import Bytes
from confseg_ros.files import replacing
from confseg_ros.io.bags.reader import typestore

_IMAGE = "sensor_msgs/msg/Image"
_FALLBACK_PERIOD_NS = 100_000_000


@contextmanager
def mask_bag(path: Path) -> Iterator[Callable[[int, str, Mapping[str, Bytes]], None]]:
    """Write one MCAP file, which appears when the block succeeds.

    Yields:
        `write(stamp_ns, frame_id, planes)`. Each plane, mono or RGB, goes to the topic that the
        node would publish it on, `/confseg/<key>`, under the camera's header.
    """
    store = typestore(Stores.ROS2_HUMBLE)
    logged = -1

    @cache
    def connection(name: str) -> Connection:
        return writer.add_connection(f"/confseg/{name}", _IMAGE, typestore=store)

    def write(stamp_ns: int, frame_id: str, planes: Mapping[str, Bytes]) -> None:
        nonlocal logged
        # Players go by the log time, so it rises even where the stamps do not.
        logged = stamp_ns if stamp_ns > logged else logged + _FALLBACK_PERIOD_NS
        stamp = store.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
        header = store.types["std_msgs/msg/Header"](stamp, frame_id or "camera")
        for name, plane in planes.items():
            height, width = plane.shape[:2]
            encoding = "mono8" if plane.ndim == 2 else "rgb8"
            image = store.types[_IMAGE](
                header, height, width, encoding, 0, plane[0].size, plane.ravel()
            )
            writer.write(connection(name), logged, store.serialize_cdr(image, _IMAGE))

    with replacing(path) as temporary:
        folder = temporary.with_name(f"{temporary.name}.parts")
        writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        with writer:
            yield write
        # The file alone is a bag that every distribution reads; metadata.yaml differs by release.
        next(folder.glob("*.mcap")).rename(temporary)
