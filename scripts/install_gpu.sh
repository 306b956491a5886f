#!/bin/sh
# Installs the libraries for NVIDIA's GPUs into .venv, where later calls of make leave them.
set -eu

if [ "$(uname -sm)" != "Linux x86_64" ]; then
    echo "The libraries for GPUs exist for Linux on x86-64 only. Kosumi runs on the CPU here." >&2
    exit 1
fi
pip() { .venv/bin/python -m pip "$@"; }

# This is the step that can fail, so nothing is removed before it.
pip install -q -r requirements-gpu.txt
# The two builds of ONNX Runtime share their files, so removing one damages the other.
pip uninstall -qy onnxruntime
pip install -q --no-deps --force-reinstall "$(grep '^onnxruntime-gpu' requirements-gpu.txt)"
touch .venv/.gpu
