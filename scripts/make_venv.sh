#!/bin/sh
# Makes .venv with Python 3.11, the last that TensorFlow's Estimator runs on.

is_311() { "$1" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 11))' 2>/dev/null; }
is_ready() { is_311 .venv/bin/python && .venv/bin/python -m pip --version >/dev/null 2>&1; }

with_uv() {
    uv=$(command -v uv) || {
        uv=.tools/bin/uv
        python3 -m venv .tools && .tools/bin/python -m pip install -q uv
    } && rm -rf .venv && "$uv" venv -q --seed --python 3.11 .venv
}

is_ready && exit 0
for python in "${PYTHON:-python3.11}" python3; do
    is_311 "$python" && "$python" -m venv --clear .venv && exit 0
done
echo "No Python 3.11 with venv was found. Getting one through uv." >&2
with_uv && is_ready && exit 0

cat >&2 <<'END'
Kosumi needs Python 3.11, and uv could not get it. Install it in one of these ways:
    brew install python@3.11
    sudo apt-get install python3.11 python3.11-venv
    pyenv install 3.11
    conda create -n kosumi python=3.11
Then run make again, with PYTHON=/path/to/python3.11 if it is not on the PATH.
END
exit 1
