"""Starts or joins Ray, set up so that it calls nobody outside."""

import contextlib
import importlib.util
import logging
import os
import signal
import socket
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
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # Despite its name, on Linux too.


def quiet_environment(home: Path) -> dict[str, str]:
    """The variables for a Ray on this machine alone. `home` is a scratch directory."""
    # Without this file, Ray asks the clouds' metadata addresses where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = os.pathsep.join(filter(None, [PACKAGES, os.environ.get("PYTHONPATH")]))
    ours = {"HOME": str(home), "XDG_CACHE_HOME": cache, "PYTHONPATH": path}
    return NO_REPORTS | LOOPBACK_ONLY | SINGLE_THREADED | ours


@contextlib.contextmanager
def connected(address: str, process: ProcessSettings) -> Iterator[None]:
    """`address` is `local` or HOST:PORT. A connection that the caller has made is used as it is."""
    if importlib.util.find_spec("ray") is None:
        raise UserError("--ray needs Ray. In Kosumi's directory, run: pip install '.[ray]'")
    with tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True) as scratch:
        variables = quiet_environment(Path(scratch))
        how: dict[str, Any] = {}
        if address == LOCAL:
            how = {
                "num_cpus": machine.cores_of(process),
                "num_gpus": gpus.for_play(process.device),
                "object_store_memory": OBJECT_STORE_BYTES,
                "include_dashboard": False,
                "_temp_dir": scratch,
            }
        elif not _reach(address).startswith("127."):
            del variables[next(iter(LOOPBACK_ONLY))]
        if address != LOCAL and (token := Path("~/.ray/auth_token").expanduser()).exists():
            variables["RAY_AUTH_TOKEN_PATH"] = os.environ.get("RAY_AUTH_TOKEN_PATH", str(token))
        with _environment(variables), _own_sigterm(), warnings.catch_warnings(action="ignore"):
            import ray

            is_ours = not ray.is_initialized()
            try:
                if is_ours:
                    ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **how)
            except Exception as error:  # Ray raises many kinds here.
                ray.shutdown()
                raise RunError(f"Ray could not start at {address}: {error}") from None
        try:
            yield
        finally:
            if is_ours:
                ray.shutdown()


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
