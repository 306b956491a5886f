"""Serves the page and its game to this machine alone."""

import inspect
import json
import logging
import signal
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from kosumi_support.errors import Interrupted, RunError, UserError
from rl_loop.pages.rendering import static
from rl_loop.web.browser_game import BrowserGame
from rl_loop.web.shared_game import SharedGame, StalePosition

log = logging.getLogger("kosumi")

LOOPBACK = "127.0.0.1"
MAX_BODY_BYTES = 1024
ACTIONS = ("state", "new", "play", "reply", "delegate", "undo", "resign")
PAGES = {
    "/": ("play.html", "text/html"),
    "/style.css": ("style.css", "text/css"),
    "/board.js": ("board.js", "text/javascript"),
    "/panel.js": ("panel.js", "text/javascript"),
    "/moves.js": ("moves.js", "text/javascript"),
    "/play.js": ("play.js", "text/javascript"),
}


def serve(browser_game: BrowserGame, port: int) -> None:
    try:
        server = Server(browser_game, port)
    except OSError as error:
        raise UserError(
            f"Port {port} cannot be used ({error.strerror}). Choose another --port."
        ) from None
    with server:
        print(f"Open {server.url} in a browser. Ctrl-C stops.", flush=True)
        try:
            server.serve_forever()
        except KeyboardInterrupt as interrupt:
            raise _with_the_game(interrupt, browser_game) from None


def _with_the_game(interrupt: KeyboardInterrupt, game: BrowserGame) -> Interrupted:
    """The game lives in this process alone, so it is printed for whoever wants to keep it."""
    note = "No game had begun."
    if game.current.moves:
        print(f"\n{game.transcript().rstrip()}", flush=True)
        note = "The game in the browser is saved nowhere but in the record above."
    return Interrupted(getattr(interrupt, "signal_number", signal.SIGINT), note)


class Server(ThreadingHTTPServer):
    def __init__(self, game: BrowserGame, port: int) -> None:
        super().__init__((LOOPBACK, port), _Handler)
        self.shared = SharedGame(game)
        port = self.server_address[1]
        self.url = f"http://{LOOPBACK}:{port}/"
        self.hosts = [name + f":{port}" * (port != 80) for name in (LOOPBACK, "localhost")]

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own would look the machine's name up.

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A tab that is closed or reloaded hangs up without its answer, which is no fault."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        if self._refuse_stranger():
            return
        shared = self.server.shared
        if self.path in ("/download", f"/{shared.state['file_name']}"):
            is_sgf = shared.state["file_name"].endswith(".sgf")
            kind = "application/x-go-sgf" if is_sgf else "text/plain"
            self._send(HTTPStatus.OK, kind, shared.transcript())
        elif self.path in PAGES:
            name, kind = PAGES[self.path]
            self._send(HTTPStatus.OK, kind, static(name))
        else:
            self._send_json(HTTPStatus.NOT_FOUND, {"error": "There is no such page."})

    def do_POST(self) -> None:
        if self._refuse_stranger():
            return
        shared = self.server.shared
        try:
            action, details, position = self._request()
            state = shared.state if action == "state" else shared.act(action, details, position)
        except StalePosition:
            error = "The request answers a position that is no longer the game's."
            self._send_json(HTTPStatus.CONFLICT, {"error": error, "state": shared.state})
        except (UserError, RunError) as error:
            self._send_json(HTTPStatus.BAD_REQUEST, {"error": str(error)})
        else:
            self._send_json(HTTPStatus.OK, state)

    def _request(self) -> tuple[str, dict[str, Any], object]:
        """The action, its arguments, and the position that it answers, if it names one."""
        action = self.path.removeprefix("/")
        try:
            length = int(self.headers.get("Content-Length", ""))
            is_json = self.headers.get_content_type() == "application/json"
            if action not in ACTIONS or not is_json or not 0 <= length <= MAX_BODY_BYTES:
                raise ValueError
            details = json.loads(self.rfile.read(length))
            if not isinstance(details, dict):
                raise ValueError
            position = details.pop("position", None)
            inspect.signature(getattr(self.server.shared.game, action)).bind(**details)
        except (ValueError, TypeError, RecursionError):
            raise UserError("The request is no action with its details as JSON.") from None
        return action, details, position

    def _refuse_stranger(self) -> bool:
        """Another site's page names itself in Origin, or after rebinding its name, in Host."""
        host = self.headers.get("Host")
        is_ours = (
            self.headers.get("Origin") in (None, f"http://{host}") and host in self.server.hosts
        )
        if not is_ours:
            self._send_json(HTTPStatus.FORBIDDEN, {"error": f"Open {self.server.url} itself."})
        return not is_ours

    def _send_json(self, status: HTTPStatus, body: dict[str, Any]) -> None:
        self._send(status, "application/json", json.dumps(body))

    def _send(self, status: HTTPStatus, kind: str, text: str) -> None:
        body = text.encode(errors="replace")
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header(
            "Content-Security-Policy", "default-src 'self' data:; frame-ancestors 'none'"
        )
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)
