"""Starts or joins Ray, set up so that it calls nobody outside."""

import contextlib
import importlib.util
import logging
import os
import secrets
import socket
import sys
import tempfile
import urllib.parse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from dual_net import gpus
from dual_net.settings import ProcessSettings
from kosumi_support import files
from kosumi_support.errors import RunError, UserError
from selfplay.actors.pool import PACKAGES, SINGLE_THREADED

LOCAL = "local"
CONNECT_SECONDS = 10
OBJECT_STORE_BYTES = 512 << 20  # Ray would take a third of the memory.
NO_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": ""}
BEYOND_LOOPBACK = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # Despite its name, on Linux too.
TOKEN, TOKEN_PATH = "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"

MAX_SOCKET_BYTES = 103  # The limit on a Unix socket's path on macOS. Linux allows four more.
# What the scratch directory and Ray add to the path, with the largest process id.
LONGEST_SOCKET = "/ray-xxxxxxxx/session_2000-01-01_00-00-00_000000_4194304/sockets/plasma_store"
SHORT_TEMP_DIRS = ("/tmp", "/var/tmp")


def quiet_environment(home: Path) -> dict[str, str]:
    """The variables for a Ray on this machine alone. `home` is a scratch directory."""
    # Without this file, Ray asks the clouds' metadata addresses where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    cache = str(files.cache_home())
    path = os.pathsep.join(filter(None, [PACKAGES, os.environ.get("PYTHONPATH")]))
    ours = {"HOME": str(home), "XDG_CACHE_HOME": cache, "PYTHONPATH": path, BEYOND_LOOPBACK: "0"}
    return NO_REPORTS | SINGLE_THREADED | ours


class Cluster(NamedTuple):
    """How to start or join a cluster."""

    address: str
    variables: dict[str, str]
    init_options: dict[str, Any]

    def connect(self) -> None:
        """Changes this process's environment for good, so it is for a process of its own."""
        os.environ.update(self.variables)
        with warnings.catch_warnings(action="ignore"):
            import ray

            quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
            try:
                ray.init(self.address, **quiet, **self.init_options)
            except Exception as error:  # Ray raises many kinds here.
                raise RunError(f"Ray could not start at {self.address}: {error}") from None


def is_connected() -> bool:
    """Whether the program that calls Kosumi has connected to Ray itself."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@contextlib.contextmanager
def prepared(address: str, process: ProcessSettings) -> Iterator[Cluster]:
    """Checks `address`, which is `local` or HOST:PORT, and keeps a scratch directory for Ray."""
    if importlib.util.find_spec("ray") is None:
        raise UserError("--ray needs Ray. In Kosumi's directory, run: pip install '.[ray]'")
    with scratch_directory() if address == LOCAL else _directory_in(None) as scratch:
        variables = quiet_environment(Path(scratch)) | _credentials(address)
        if address != LOCAL and not _reach(address).startswith("127."):
            variables[BEYOND_LOOPBACK] = "1"  # The nodes have to reach the driver.
        init_options = _new_cluster(process, scratch) if address == LOCAL else {}
        yield Cluster(address, variables, init_options)


def scratch_directory() -> tempfile.TemporaryDirectory[str]:
    """A private directory whose path is short enough for the sockets that Ray makes in it."""
    for parent in (tempfile.gettempdir(), *SHORT_TEMP_DIRS):
        if len(os.fsencode(parent + LONGEST_SOCKET)) <= MAX_SOCKET_BYTES:
            with contextlib.suppress(OSError):
                return _directory_in(parent)
    raise UserError(
        "Ray needs a directory with a short path for its sockets. Set TMPDIR to a writable one "
        f"of at most {MAX_SOCKET_BYTES - len(LONGEST_SOCKET)} characters."
    )


def _directory_in(parent: str | None) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="ray-", dir=parent, ignore_cleanup_errors=True)


def _new_cluster(process: ProcessSettings, scratch: str) -> dict[str, Any]:
    return {
        "num_cpus": process.core_count(),
        "num_gpus": gpus.for_play(process.device),
        "object_store_memory": OBJECT_STORE_BYTES,
        "include_dashboard": False,
        "_temp_dir": scratch,
    }


def _credentials(address: str) -> dict[str, str]:
    """The token in the user's real home, or else for a new cluster one of our own."""
    path = os.environ.get(TOKEN_PATH) or os.path.expanduser("~/.ray/auth_token")
    if os.path.exists(path):
        return {TOKEN_PATH: path}
    return {TOKEN: os.environ.get(TOKEN, secrets.token_hex())} if address == LOCAL else {}


def _reach(address: str) -> str:
    """The head's IP address. Ray itself would keep trying a wrong one for minutes."""
    try:
        parts = urllib.parse.urlsplit(f"//{address}")
        if "/" in address or not (parts.hostname and parts.port):
            raise ValueError
    except ValueError:
        raise UserError(f"--ray takes local or the head's HOST:PORT, not {address!r}.") from None
    try:
        with socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS) as connection:
            return str(connection.getpeername()[0])
    except OSError as error:
        raise UserError(
            f"No Ray head answers at {address} ({error}). Start one as docs/scaling.md shows, "
            "or pass --ray local."
        ) from None
