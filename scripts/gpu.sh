#!/usr/bin/env bash
# Everything that needs a GPU: its tests, then the speed benchmark, which gets any arguments.
# It uses .venv, or the interpreter that PYTHON names. docs/tensorrt.md gives the set-up.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}

# The tests skip with no GPU, which would look like a pass. This fails, and says why.
"$python" -m confseg_ros engine
"$python" -m pytest -m gpu -rs test/runtime/tensorrt
"$python" -m benchmarks.speed "$@"
