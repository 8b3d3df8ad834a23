import pytest

from test.evaluation.footage import read_report


@pytest.fixture
def evaluate(confseg, tiny_model, tiny_thresholds, tmp_path):
    """Run `confseg evaluate` with the tiny model, and add its `report` and `html` to the result."""

    def call(*arguments, model=tiny_model, thresholds=tiny_thresholds):
        out = tmp_path / "out"
        chosen = ["--model", model, *(["--thresholds", thresholds] if thresholds else [])]
        result = confseg("evaluate", *arguments, *chosen, "--precision", "fp32", "--out", out)
        written = (out / "report.json").exists()
        result.report = read_report(out) if written else None
        result.html = (out / "report.html").read_text("utf-8") if written else None
        return result

    return call
