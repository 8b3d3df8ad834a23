import pytest

from test.calibration.footage import write_footage


@pytest.fixture(scope="package")
def footage(tmp_path_factory):
    return write_footage(tmp_path_factory.mktemp("footage"))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out" / "thresholds.yaml"


@pytest.fixture
def calibrate(confseg, footage, tiny_model, out):
    """Run the command; its output comes back on one line, as if it had not been wrapped."""

    def call(*options, data=footage, model=tiny_model):
        result = confseg(
            "calibrate", data, "--model", model, "--backend=cpu", "--out", out, *options
        )
        result.out = " ".join(result.out.split())
        return result

    return call
