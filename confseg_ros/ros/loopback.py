"""A ROS network of one's own, so that a demo or a test never reaches a real robot."""

import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from confseg_ros.errors import ConfsegError
from confseg_ros.files import CONFIG

_DOMAINS = range(101, 40, -1)  # People count up from 0, and Linux's ephemeral ports follow 101.
_WAYS_OUT = (
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
)


@contextmanager
def private_network(*, profile: bool = True) -> Iterator[None]:
    """Put this process and its children in an unused DDS domain that stays on this machine.

    Args:
        profile: Use the package's Fast DDS profile for large images, tied to loopback.
    """
    before = dict(os.environ)
    with _unused_domain() as domain, tempfile.TemporaryDirectory() as folder:
        for name in _WAYS_OUT:
            os.environ.pop(name, None)
        os.environ["ROS_DOMAIN_ID"] = str(domain)
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        os.environ["ROS_LOG_DIR"] = folder
        if os.environ.get("ROS_DISTRO") == "humble":
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        if profile:
            path = Path(folder, "fastdds.xml")
            udp = "<type>UDPv4</type>"
            only = "<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
            path.write_text((CONFIG / path.name).read_text().replace(udp, udp + only))
            os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(path)
            os.environ["FASTDDS_DEFAULT_PROFILES_FILE"] = str(path)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


@contextmanager
def _unused_domain() -> Iterator[int]:
    """Reserve a domain by holding one of its ports that DDS itself never takes."""
    for domain in _DOMAINS:
        base = 7400 + 250 * domain
        with socket.socket(type=socket.SOCK_DGRAM) as reservation:
            try:
                reservation.bind(("127.0.0.1", base + 2))
                with socket.socket(type=socket.SOCK_DGRAM) as first_participant:
                    first_participant.bind(("127.0.0.1", base + 10))
            except OSError:
                continue
            yield domain
            return
    raise ConfsegError("No DDS domain from 41 to 101 is free on 127.0.0.1. Is loopback up?")
