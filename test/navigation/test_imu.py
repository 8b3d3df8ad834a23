"""Lean and pitch from orientations that SciPy composed."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from confseg_ros.errors import ConfsegError
from confseg_ros.navigation.imu import tilt_from_imu

any_angle, tilt_angle = st.floats(-3.2, 3.2), st.floats(-1, 1)


def imu(quaternion, covariance=0.0, roll_rate=0.0):
    return SimpleNamespace(
        orientation=SimpleNamespace(**dict(zip("xyzw", quaternion, strict=True))),
        orientation_covariance=[covariance] + [0.0] * 8,
        angular_velocity=SimpleNamespace(x=roll_rate, y=0.0, z=0.0),
    )


@given(tilt_angle, tilt_angle, any_angle, st.tuples(any_angle, any_angle, any_angle))
def test_any_heading_and_any_mount_give_the_vehicles_tilt(lean, pitch, heading, mount):
    sensor = Rotation.from_euler("xyz", (lean, pitch, heading)) * Rotation.from_euler("xyz", mount)
    tilt = tilt_from_imu(imu(sensor.as_quat()), mount=mount)
    assert (tilt.lean, tilt.pitch) == pytest.approx((lean, pitch), abs=1e-9)


@pytest.mark.parametrize(
    "message",
    [
        imu((0, 0, 0, 1), covariance=-1.0),
        imu((0, 0, 0, 1), roll_rate=0.002),
        imu((0, 0, 0, 0)),
        imu((float("nan"), 0, 0, 1)),
    ],
    ids=["declared absent", "left at the message's default", "zeroed", "nan"],
)
def test_an_imu_without_an_orientation_is_refused(message):
    with pytest.raises(ConfsegError, match="no orientation"):
        tilt_from_imu(message)
