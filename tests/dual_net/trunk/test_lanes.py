"""The other tests of this folder again, with the kernels that other processors get."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from dual_net.trunk.arithmetic.compiled import FEATURES, LANES

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+avx"}


@pytest.mark.slow
@pytest.mark.parametrize("lanes", [lanes for lanes in (4, 8, 16) if lanes != LANES])
def test_every_width_of_vector_gives_the_same_results(lanes):
    """With eight lanes it also has the fewer registers of AVX2, where that can run."""
    processor = AVX2 if lanes == 8 and "avx2" in FEATURES else {}
    environment = os.environ | processor | {"KOSUMI_LANES": str(lanes)}
    line = [sys.executable, "-m", "pytest", "-q", "-m", "not slow", Path(__file__).parent]
    ended = subprocess.run(line, env=environment, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout
