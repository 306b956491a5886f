#!/usr/bin/env bash
# Installs the wheel and the git URL, and uses the installed command from elsewhere, read-only.
# The dependencies are borrowed from .venv, to save installing TensorFlow again.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
python="$root/.venv/bin/python"
site=lib/python3.11/site-packages
pip() { "$python" -m pip -q --disable-pip-version-check "$@"; }

cd "$scratch"
mkdir source elsewhere
git -C "$root" ls-files -z | tar -C "$root" --null -T - -cf - | tar -C source -xf -
git -C source init -q && git -C source add -A
git -C source -c user.name=check -c user.email= commit -qm check
pip install --no-deps --no-compile --target from_git "git+file://$scratch/source"
pip wheel --no-deps -w dist ./source
"$python" -m venv --without-pip installed
pip --python installed/bin/python install --no-deps dist/*.whl
echo "$root/.venv/$site" > "installed/$site/dependencies.pth"
for package in kosumi_support dual_net rl_loop selfplay; do
    diff -r -x __pycache__ "from_git/$package" "installed/$site/$package"
done
test -x from_git/bin/kosumi
rm -rf source

chmod -R a-w installed
touch before_use
cd elsewhere
export XDG_CACHE_HOME="$scratch/cache" PATH="$scratch/installed/bin:$PATH"
export NUMBA_OPT=0  # These kernels run for a moment, so optimising them would not pay.
kosumi evaluate pretrained random --games 4 --readouts 4 --workers 1 --json | grep -o '"wins": 4'
kosumi loop run --board_size 5 --generations 1 --generation_steps 5 --workers 1 --no-report
kosumi report run
grep -q '<svg class="board"' run/report.html
# Root may write whatever the permissions say, so this is what proves it there.
test -z "$(find ../installed -newer ../before_use)"
echo "The wheel and the git URL work."
