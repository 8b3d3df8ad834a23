"""The example subscriber, on the real node's masks."""

import sys
from pathlib import Path

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("cv_bridge")

from test.ros.scenery import Vehicle

EXAMPLE = Path(__file__).parents[2] / "examples" / "read_masks.py"


def test_reads_the_label_mask_with_cv_bridge(rig):
    Vehicle(rig)
    rig.start_node()
    remap = f"/confseg/label:={rig.namespace}/confseg/label"
    example = rig.run([sys.executable, str(EXAMPLE), "--ros-args", "-r", remap])
    rig.until(lambda: "ahead: 100% path, 0% rejected" in example.log())
