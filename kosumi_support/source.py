"""Tells one edit of Kosumi from another, which its version number does not."""

import functools
import hashlib
from pathlib import Path

PACKAGES = ("kosumi_support", "dual_net", "selfplay", "rl_loop")


@functools.cache
def digest() -> str:
    """Of all its Python files, whatever their line endings, as they were at the first call."""
    root, checksum = Path(__file__).parent.parent, hashlib.sha256()
    for package in PACKAGES:
        for path in sorted((root / package).rglob("[!.]*.py")):
            checksum.update(path.read_text("utf-8").encode())
    return checksum.hexdigest()[:12]
