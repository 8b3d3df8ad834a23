import pytest


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source.onnx"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model.onnx"


@pytest.fixture
def export(confseg, source, out):
    """Export `source` to `out`, as three classes unless the options say otherwise."""

    def call(*options):
        named = () if {"--classes", "--merge"} & set(options) else ("--classes", "a,b,c")
        return confseg("export", "--from-onnx", source, "--out", out, *named, *options)

    return call
