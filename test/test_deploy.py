"""The files under deploy/ and the GPU script, against the package that they serve."""

import ast
import os
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

DEPLOY = Path(__file__).parent.parent / "deploy"
FROM_APT = {"numpy", "opencv-python-headless", "scipy"}


def install_requires():
    nodes = ast.walk(ast.parse((DEPLOY.parent / "setup.py").read_text()))
    (listed,) = (node.value for node in nodes if getattr(node, "arg", "") == "install_requires")
    return ast.literal_eval(listed)


@pytest.mark.parametrize(("jetpack", "python"), [(6, "3.10"), (7, "3.12")])
def test_the_pins_hold_every_dependency_but_the_systems_own(jetpack, python):
    lines = (DEPLOY / f"requirements-jetpack{jetpack}.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    assert not FROM_APT & pins.keys()
    assert not [name for name in pins if "tensorrt" in name]
    for needed in map(Requirement, install_requires()):
        name = canonicalize_name(needed.name)
        applies = not needed.marker or needed.marker.evaluate({"python_version": python})
        if applies and name not in FROM_APT:
            assert pins[name] in needed.specifier


@pytest.mark.parametrize(("failing", "steps"), [("confseg_ros", 1), ("pytest", 3), ("nothing", 3)])
def test_the_gpu_script_needs_an_engine_and_then_runs_every_step(tmp_path, failing, steps):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho "$@"\n[ "$2" != {failing} ]\n')
    python.chmod(0o755)
    result = subprocess.run(
        [DEPLOY.parent / "scripts/gpu.sh"],
        env={**os.environ, "PYTHON": str(python)},
        capture_output=True,
        text=True,
        check=False,
    )
    calls = [line.split() for line in result.stdout.splitlines()]
    assert (len(calls), result.returncode) == (steps, int(failing != "nothing"))
    for _, module, *arguments in calls:
        assert find_spec(module)
        assert all((DEPLOY.parent / word).exists() for word in arguments if "/" in word)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_reads_the_service_without_complaint(tmp_path):
    unit = shutil.copy(DEPLOY / "confseg@.service", tmp_path / "confseg@rider.service")
    result = subprocess.run(
        ["systemd-analyze", "verify", unit], capture_output=True, text=True, check=False
    )
    assert "confseg@" not in result.stdout + result.stderr
