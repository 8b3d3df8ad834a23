"""The starter in float16, emulated: it must not overflow, nor come near the probes' tolerances."""

import pytest

from confseg_ros.files import STARTER_MODEL
from confseg_ros.model.info import load_model
from confseg_ros.runtime.tensorrt import check


def test_the_starter_passes_at_a_fifth_of_the_tolerances(monkeypatch):
    run = pytest.importorskip("benchmarks.float16").emulated(STARTER_MODEL)

    def fault_at(share):
        monkeypatch.setattr(check, "TOLERANCES", {k: share * v for k, v in usual.items()})
        return check.find_fault(run, starter)

    starter, usual = load_model(STARTER_MODEL), check.TOLERANCES
    assert fault_at(0.2) is None
    assert "aleatoric" in fault_at(0.001), "nothing was rounded"
