"""A test bench for real node processes, over real DDS that stays on this machine."""

import itertools
from contextlib import ExitStack

import pytest

from confseg_ros.io.pictures import write_picture
from confseg_ros.ros.loopback import private_network
from confseg_ros.scenes.ride import random_view

_NAMESPACES = (f"/test{index}" for index in itertools.count())


@pytest.fixture(scope="package")
def dds():
    """rclpy, started in a DDS domain of this run's own."""
    rclpy = pytest.importorskip("rclpy")
    signals = pytest.importorskip("rclpy.signals")
    with private_network():
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=signals.SignalHandlerOptions.NO)
        yield context
        context.shutdown()


@pytest.fixture
def rig(dds, tmp_path, tiny_model, tiny_thresholds):
    """A `Rig` in a namespace of this test's own. Whatever it starts ends with the test."""
    from test.ros.rig import Rig  # noqa: PLC0415

    with ExitStack() as stack:
        yield Rig(dds, next(_NAMESPACES), tmp_path, stack, model=tiny_model, file=tiny_thresholds)


@pytest.fixture(params=["generated", "camvid"])
def photos(request, tmp_path):
    """JPEG files of streets: a few generated ones, or CamVid's test split."""
    if request.param == "camvid":
        folder = request.getfixturevalue("shared_data") / "camvid/test/images"
        paths = sorted(folder.rglob("*.jpg"))
        assert paths
        return paths
    paths = [tmp_path / f"{seed}.jpg" for seed in range(4)]
    for seed, path in enumerate(paths):
        write_picture(path, random_view(seed, (480, 270))[0])
    return paths
