#!/usr/bin/env bash
# Everything that needs a GPU: its tests, then the benchmarks. Arguments go to benchmarks.speed.
# It uses .venv, or the interpreter that PYTHON names. docs/tensorrt.md gives the set-up.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}

# With no GPU the tests skip and the benchmarks time the CPU. This fails, and says why.
"$python" -m confseg_ros engine

# Time on a GPU is scarce, so one step's failure does not stop the next.
status=0
"$python" -m pytest -rs test/runtime/tensorrt/test_{gpu,build}.py || status=1
"$python" -m benchmarks.speed "$@" || status=1
exit "$status"
