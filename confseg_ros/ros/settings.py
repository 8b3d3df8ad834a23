"""The node's settings, each declared once with its type, range, default and meaning."""

# ruff: noqa: FBT003
import difflib
import math
from array import array
from collections.abc import Collection, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar

from confseg_ros.errors import ConfsegError
from confseg_ros.navigation.stop import RANGE_MAX, STOP_RANGE
from confseg_ros.runtime.fields import Fields

_Value = TypeVar("_Value")
_TURN = (-6.29, 6.29)
_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")


def _setting(default: _Value, meaning: str, limits: tuple[float, float] | None = None) -> _Value:
    return field(default=default, metadata={"meaning": meaning, "limits": limits})


@dataclass(frozen=True)
class Settings:
    """What `config/bike.yaml` sets. The parameter `mount.height` is the field `mount__height`."""

    model: str = _setting("", "The model file. Empty: the starter.")
    backend: str = _setting("auto", "What runs the model: auto, cpu or tensorrt.")
    precision: str = _setting("auto", "The network's precision: auto, fp32, fp16, bf16 or int8.")
    threads: int = _setting(0, "CPU threads for inference. 0: the runtime's choice.", (0, 1024))
    encoding: str = _setting("", "What raw frames really hold, when the camera mislabels them.")
    rectified: bool = _setting(
        False, "Frames are undistorted. A topic with `image_rect` in its name is taken so."
    )
    timeout: float = _setting(
        0.25, "Seconds after which a picture, its stamp or the heartbeat is too old.", (0.02, 60)
    )
    bench: bool = _setting(False, "Trust without a certificate and despite drift. Never to drive.")
    leans: bool = _setting(True, "The vehicle leans or pitches, so the scan needs an IMU.")

    mount__height: float = _setting(0.0, "The lens above the ground, in m. 0: no scan.", (0, 10))
    mount__x: float = _setting(0.0, "The lens ahead of the scan's frame, in m.", (-10, 10))
    mount__y: float = _setting(0.0, "The lens to the left of it, in m.", (-10, 10))
    mount__roll: float = _setting(0.0, "The camera's roll to the right, in rad.", _TURN)
    mount__pitch: float = _setting(0.0, "Its pitch downwards, in rad.", (-0.8, 1.58))
    mount__yaw: float = _setting(0.0, "Its yaw to the left, in rad.", _TURN)

    imu__roll: float = _setting(0.0, "The IMU's roll on the upright vehicle, in rad.", _TURN)
    imu__pitch: float = _setting(0.0, "Its pitch, in rad.", _TURN)
    imu__yaw: float = _setting(0.0, "Its yaw, in rad.", _TURN)
    imu__timeout: float = _setting(
        0.1, "Seconds that may lie between a frame and the nearest IMU reading.", (0.001, 60)
    )

    scan__frame: str = _setting("base_footprint", "A level frame on the ground, x forward.")
    scan__drivable: tuple[str, ...] = _setting(("path",), "The classes that are free space.")
    scan__range_max: float = _setting(RANGE_MAX, "How far the scan looks, in m.", (1, 100))
    scan__stop_range: float = _setting(
        STOP_RANGE, "Where a stop scan puts its marks, in m.", (0.2, 50)
    )
    scan__masked: tuple[float, ...] = _setting(
        (0.0, 0.0, 0.0, 0.0),
        "Boxes that the scan ignores: left, top, right, bottom, as fractions of the image.",
    )


DECLARED: dict[str, Field[Any]] = {
    setting.name.replace("__", "."): setting for setting in fields(Settings)
}
"""Every setting, by its parameter's name."""


def settings_from(parameters: Mapping[str, object], *, source: str) -> Settings:
    """Validate the settings among some dotted parameters. Those not given take their default."""
    values = {}
    for name in DECLARED.keys() & parameters.keys():
        setting = DECLARED[name]
        if name == "scan.masked":
            value: Any = _numbers(parameters[name], f"{source}: `{name}`")
        else:
            value = Fields(parameters, source).optional(name, setting.default)  # type: ignore[type-var]
        low, high = setting.metadata["limits"] or (value, value)
        if not low <= value <= high:
            raise ConfsegError(
                f"{source}: `{name}` is {value}, outside {low} to {high}. "
                f"{setting.metadata['meaning']}"
            )
        values[setting.name] = value
    return Settings(**values)


def refuse_unknown(names: Collection[str], blocks: Collection[str], *, source: str) -> None:
    """Refuse a name that is no setting and under none of the blocks, as ROS would drop it."""
    for name in names:
        if name not in DECLARED and name.split(".")[0] not in {*blocks, *_ROS_OWN}:
            meant = difflib.get_close_matches(name, [*DECLARED, *blocks, *_ROS_OWN], n=1)
            advice = f"Did you mean `{meant[0]}`?" if meant else "Remove it."
            raise ConfsegError(f"{source}: `{name}` is not a known key. {advice}")


def _numbers(value: object, where: str) -> tuple[float, ...]:
    if isinstance(value, list | tuple | array) and all(
        type(item) in {int, float} and math.isfinite(item) for item in value
    ):
        return tuple(float(item) for item in value)
    raise ConfsegError(f"{where} is {value!r:.60}. Write a list such as [0.0, 0.8, 1.0, 1.0].")
