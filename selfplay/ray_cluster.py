"""Starts or joins Ray, set up so that it calls nobody outside."""

import contextlib
import importlib.util
import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import urllib.parse
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dual_net import gpus, machine
from dual_net.errors import RunError, UserError
from dual_net.settings import ProcessSettings
from selfplay.pool import PACKAGES, SINGLE_THREADED

LOCAL = "local"
CONNECT_SECONDS = 10
OBJECT_STORE_BYTES = 512 << 20  # Ray would take a third of the memory.
NO_REPORTS = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_USAGE_STATS_REPORT_URL": ""}
BEYOND_LOOPBACK = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # Despite its name, on Linux too.
TOKEN, TOKEN_PATH = "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"
OWN_TOKEN = secrets.token_hex()  # Ray keeps the first token that a process uses.


def quiet_environment(home: Path) -> dict[str, str]:
    """The variables for a Ray on this machine alone. `home` is a scratch directory."""
    # Without this file, Ray asks the clouds' metadata addresses where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = os.pathsep.join(filter(None, [PACKAGES, os.environ.get("PYTHONPATH")]))
    ours = {"HOME": str(home), "XDG_CACHE_HOME": cache, "PYTHONPATH": path, BEYOND_LOOPBACK: "0"}
    return NO_REPORTS | SINGLE_THREADED | ours


@contextlib.contextmanager
def connected(address: str, process: ProcessSettings) -> Iterator[None]:
    """`address` is `local` or HOST:PORT. A connection that the caller has made is used as it is."""
    if importlib.util.find_spec("ray") is None:
        raise UserError("--ray needs Ray. In Kosumi's directory, run: pip install '.[ray]'")
    with (
        tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True) as scratch,
        contextlib.redirect_stdout(sys.stderr),  # Ray prints its news, and stdout is for results.
        contextlib.ExitStack() as on_exit,
    ):
        variables = quiet_environment(Path(scratch)) | _credentials(address)
        how = _new_cluster(process, scratch) if address == LOCAL else {}
        if address != LOCAL and not _reach(address).startswith("127."):
            variables[BEYOND_LOOPBACK] = "1"  # The nodes have to reach the driver.
        with _environment(variables), _own_sigterm(), warnings.catch_warnings(action="ignore"):
            import ray

            try:
                if not ray.is_initialized():
                    on_exit.callback(ray.shutdown)
                    ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **how)
            except Exception as error:  # Ray raises many kinds here.
                raise RunError(f"Ray could not start at {address}: {error}") from None
        yield


def _new_cluster(process: ProcessSettings, scratch: str) -> dict[str, Any]:
    return {
        "num_cpus": machine.cores_of(process),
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
    return {TOKEN: os.environ.get(TOKEN, OWN_TOKEN)} if address == LOCAL else {}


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


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@contextlib.contextmanager
def _own_sigterm() -> Iterator[None]:
    """Ray installs a handler that exits at once, without saving."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
