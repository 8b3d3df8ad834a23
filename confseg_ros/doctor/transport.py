"""Whether this environment's DDS settings can carry the camera's frames."""

import os
import shutil
from pathlib import Path
from xml.etree import ElementTree as ET

from confseg_ros.arrays import Size
from confseg_ros.doctor.finding import Finding, Level
from confseg_ros.files import CONFIG

SHARED_MEMORY = Path("/dev/shm")  # noqa: S108 (only its free space is read)
RECEIVE_LIMIT = Path("/proc/sys/net/core/rmem_max")

_LAST_FAST_DDS_2 = 7  # Jazzy's rclpy. Fast DDS 3 renamed the variable.
_FRAMES_IN_FLIGHT = 2
_WRITERS = 3  # The camera, the node and the watchdog each take a segment.
_CYCLONE_BUFFER = 32 * 2**20  # What config/cyclonedds.xml asks for.


def check_transport(middleware: str, rclpy_major: int, size: Size) -> Finding:
    """Check the settings that a camera driver and the node would get from this shell."""
    if "fastrtps" in middleware:
        prefix = "FASTRTPS" if rclpy_major <= _LAST_FAST_DDS_2 else "FASTDDS"
        return Finding("DDS", *_fast_dds(f"{prefix}_DEFAULT_PROFILES_FILE", size))
    if "cyclonedds" in middleware:
        return Finding("DDS", *_cyclone())
    return Finding(
        "DDS",
        Level.WARNING,
        f"There is no check for {middleware}. Compare the camera's rate with the input rate in "
        "/diagnostics.",
    )


def _fast_dds(variable: str, size: Size) -> tuple[Level, str]:
    remedy = (
        f"Run `export {variable}={(CONFIG / 'fastdds.xml').resolve()}` for the camera's driver "
        "and for the node."
    )
    if not (path := os.environ.get(variable)):
        return Level.WARNING, f"With no profile, Fast DDS delays or loses large images. {remedy}"
    try:
        segment = _segment_size(ET.parse(path).getroot())  # noqa: S314 (the user's own file)
    except (OSError, ET.ParseError, LookupError, ValueError) as error:
        return Level.FAILED, f"{variable} names {path}, which cannot be read: {error}. {remedy}"
    width, height = size
    if segment < _FRAMES_IN_FLIGHT * 3 * width * height:
        return Level.WARNING, (
            f"The default participant in {path} has no shared-memory segment that holds "
            f"{_FRAMES_IN_FLIGHT} frames of {width}x{height}. {remedy}"
        )
    if (free := shutil.disk_usage(SHARED_MEMORY).free) < _WRITERS * segment:
        return Level.WARNING, (
            f"{SHARED_MEMORY} has {free >> 20} MB free, and each process takes {segment >> 20} MB. "
            "Run `fastdds shm clean`, or start the container with --ipc=host."
        )
    return Level.OK, (
        f"{path} gives {segment >> 20} MB of shared memory. The camera's driver needs it too."
    )


def _segment_size(root: ET.Element) -> int:
    """Return the largest shared-memory segment of the default participant, or 0."""
    ours = ".//{*}participant[@is_default_profile='true']//{*}transport_id"
    used = {(name.text or "").strip() for name in root.iterfind(ours)}
    sizes = (
        int(transport.findtext("{*}segment_size", "0"))
        for transport in root.iterfind(".//{*}transport_descriptor")
        if transport.findtext("{*}transport_id", "").strip() in used
    )
    return max(sizes, default=0)


def _cyclone() -> tuple[Level, str]:
    if (limit := int(RECEIVE_LIMIT.read_text())) < _CYCLONE_BUFFER:
        return Level.WARNING, (
            f"The kernel limits a receive buffer to {limit >> 10} KB, so Cyclone DDS loses large "
            f"images. Run `sudo sysctl -w net.core.rmem_max={2 * _CYCLONE_BUFFER}`."
        )
    setting = os.environ.get("CYCLONEDDS_URI", "")
    # The variable lists files and fragments of XML.
    paths = (part.strip().removeprefix("file://") for part in setting.split(","))
    try:
        texts = [Path(path).read_bytes() for path in paths if path and "<" not in path]
    except OSError as error:
        return Level.FAILED, f"CYCLONEDDS_URI cannot be read: {error}. Correct the path."
    if not any(b"ReceiveBufferSize" in text for text in (setting.encode(), *texts)):
        return Level.WARNING, (
            "Cyclone DDS has its small default receive buffer, and loses large images. Run "
            f"`export CYCLONEDDS_URI=file://{(CONFIG / 'cyclonedds.xml').resolve()}`."
        )
    return Level.OK, "Cyclone DDS has a receive buffer set, and the kernel allows a large one."
