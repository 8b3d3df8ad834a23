"""A test bench for real node processes, over real DDS that stays on this machine."""

import itertools
from contextlib import ExitStack

import pytest

from confseg_ros.ros.loopback import private_network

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
