#!/bin/sh
# The generation loop out of the step commands: scripts/shell_loop.sh DIR GENERATIONS
set -eu
kosumi() { "${PYTHON:-.venv/bin/python}" main.py "$@"; }

model="$1/models/000000-bootstrap"
kosumi bootstrap "$1/work" "$model"
for generation in $(seq "$2"); do
    kosumi selfplay "$model" "$1/data/selfplay" --holdout_dir "$1/data/holdout"
    model="$1/models/$(printf %06d "$generation")"
    kosumi train "$1/work" "$1/data/selfplay" --model_save_path "$model"
done
kosumi validate "$1/work" "$1/data/holdout"
