"""The probe frames pass a sound engine, and catch each way in which one goes wrong."""

import numpy as np
import pytest

from confseg_ros.model.tail import OUTPUTS, PROBABILITY
from confseg_ros.runtime.cpu import CpuBackend
from confseg_ros.runtime.tensorrt import check
from confseg_ros.runtime.tensorrt.check import find_fault, probes


@pytest.fixture(scope="module")
def cpu(model):
    return CpuBackend(model, precision="fp32", outputs=(*OUTPUTS, PROBABILITY), threads=1)


@pytest.fixture(scope="module", autouse=True)
def frames(model):
    made = list(probes(model))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(check, "probes", lambda _model: made)
        yield made


def test_a_sound_engine_passes(cpu, model):
    assert find_fault(cpu.run, model) is None


def test_the_probes_accept_some_pixels_and_reject_some(cpu, frames):
    for probe in frames:
        assert 0.05 < (cpu.run(probe.inputs)["label"] == 255).mean() < 0.95


@pytest.mark.parametrize("name", [*OUTPUTS, PROBABILITY])
@pytest.mark.parametrize("spoil", [np.zeros_like, lambda values: values[:, :, ::-1]])
def test_any_wrong_output_is_named(cpu, model, name, spoil):
    def run(inputs):
        outputs = cpu.run(inputs)
        return outputs | {name: spoil(outputs[name])}

    assert f"its {name} output is wrong" in find_fault(run, model)


@pytest.mark.parametrize(("name", "value"), [("predicted", 200), ("aleatoric", np.nan)])
def test_impossible_values_are_a_fault(cpu, model, name, value):
    def run(inputs):
        outputs = cpu.run(inputs)
        outputs[name][...] = value
        return outputs

    assert name in find_fault(run, model)


@pytest.mark.parametrize(
    "name", ["image", "aleatoric_threshold", "epistemic_threshold", "temperature"]
)
def test_an_input_stuck_at_its_first_value_is_caught(cpu, model, frames, name):
    stuck = {name: frames[0].inputs[name]}
    assert "output is wrong" in find_fault(lambda inputs: cpu.run(inputs | stuck), model)


def test_an_engine_that_loses_nan_is_caught(cpu, model):
    def run(inputs):
        return cpu.run(inputs | {"temperature": np.nan_to_num(inputs["temperature"], nan=1)})

    assert "NaN" in find_fault(run, model)
