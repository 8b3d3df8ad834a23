"""Fixtures that every package's tests share."""

import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from confseg_ros.cli.main import run
from test.networks import colour_model

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache, and off the model hub."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield


@pytest.fixture(scope="session")
def shared_data():
    """The folder of third-party test data that CONFSEG_TEST_DATA names."""
    folder = os.environ.get("CONFSEG_TEST_DATA", "")
    if not (folder and Path(folder).is_dir()):
        pytest.skip("CONFSEG_TEST_DATA names no folder of third-party data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A model file that takes red for path, green for object and blue for background."""
    return colour_model(tmp_path_factory.mktemp("tiny") / "model.onnx")


@pytest.fixture(scope="session")
def tiny_thresholds(tiny_model):
    """A typed thresholds file under which `tiny_model` accepts pure colours and rejects grey."""
    path = tiny_model.with_name("thresholds.yaml")
    path.write_text(
        "/**:\n"
        "  ros__parameters:\n"
        "    thresholds:\n"
        "      path: {aleatoric: 0.5, epistemic: 0.1}\n"
        "      object: {aleatoric: 0.5, epistemic: 0.1}\n"
        "      background: {aleatoric: 0.5, epistemic: 0.1}\n"
    )
    return path


@pytest.fixture
def confseg(capsys):
    """Run a command in this process, and give its `status`, `out` and `err`."""

    def call(*arguments):
        try:
            status = run([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call
