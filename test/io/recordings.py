"""Camera messages, bags and videos for tests to read."""

from io import BytesIO

import cv2
import numpy as np
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores

from confseg_ros.io.bags.reader import typestore

ROS1, ROS2 = Stores.ROS1_NOETIC, Stores.ROS2_HUMBLE


def noise(seed, size=(32, 24)):
    """A picture that no other seed gives, and that does not compress."""
    return np.random.default_rng(seed).integers(0, 256, (size[1], size[0], 3), np.uint8)


def encoded(pixels, kind="PNG", **options):
    stream = BytesIO()
    Image.fromarray(pixels).save(stream, kind, **options)
    return stream.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def image(pixels, encoding=None, *, stamp_ns=0, store=ROS2, **fields):
    """A sensor_msgs/Image of an array, with any of its fields set otherwise."""
    tight = {
        "header": _header(stamp_ns, store),
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": encoding or ("rgb8" if pixels.ndim == 3 else "mono8"),
        "is_bigendian": 0,
        "step": pixels[:1].nbytes,
        "data": np.frombuffer(pixels.tobytes(), np.uint8),
    }
    return typestore(store).types["sensor_msgs/msg/Image"](**{**tight, **fields})


def compressed(data, text="png", *, stamp_ns=0, store=ROS2):
    """A sensor_msgs/CompressedImage of a picture file's bytes."""
    kind = typestore(store).types["sensor_msgs/msg/CompressedImage"]
    return kind(_header(stamp_ns, store), text, np.frombuffer(data, np.uint8))


def text(words, store=ROS2):
    return typestore(store).types["std_msgs/msg/String"](words)


def write_bag(path, topics, *, storage="mcap", compression=None):
    """Write {topic: messages} to "mcap", "sqlite3" or "ros1", each topic's n-th at n/10 s."""
    if storage == "ros1":
        store, writer = typestore(ROS1), rosbag1.Writer(path)
        serialise = store.serialize_ros1
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        store, plugin = typestore(ROS2), rosbag2.StoragePlugin[storage.upper()]
        writer, serialise = (
            rosbag2.Writer(path, version=8, storage_plugin=plugin),
            store.serialize_cdr,
        )
        if compression:
            mode = rosbag2.CompressionMode[compression.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        queue = []
        for topic, messages in topics.items():
            connection = writer.add_connection(topic, messages[0].__msgtype__, typestore=store)
            queue += [(index, connection, message) for index, message in enumerate(messages)]
        for index, connection, message in sorted(queue, key=lambda entry: entry[0]):
            writer.write(connection, (index + 1) * 10**8, serialise(message, connection.msgtype))
    return path


def camera_bag(path, pictures, *, storage="mcap", compression=None):
    """A bag with these pictures on /camera, stamped 1, 2, 3 ... seconds, beside another topic."""
    store = ROS1 if storage == "ros1" else ROS2
    frames = [image(rgb, stamp_ns=n * 10**9, store=store) for n, rgb in enumerate(pictures, 1)]
    topics = {"/camera": frames, "/chatter": [text("hello", store)] * 2}
    return write_bag(path, topics, storage=storage, compression=compression)


def write_avi(path, pictures, rate=20):
    size = pictures[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"MJPG"), rate, size)
    for rgb in pictures:
        writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def _header(stamp_ns, store):
    types = typestore(store).types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    sequence = {"seq": 0} if store == ROS1 else {}
    return types["std_msgs/msg/Header"](stamp=stamp, frame_id="optical", **sequence)
