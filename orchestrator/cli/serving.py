"""Serves one page to this machine, and nothing else."""

import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from orchestrator.errors import InputError, PhasegateError
from orchestrator.text import printable

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class PageServer(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, port: int, render: Callable[[], bytes]) -> None:
        try:
            super().__init__((_LOOPBACK, port), _Handler)
        except OSError as error:
            hint = "Give another --port, or leave it out to get a free one."
            raise InputError("bad-port", f"port {port} cannot be used: {error.strerror}", hint=hint) from None
        self.url = f"http://{_LOOPBACK}:{self.server_address[1]}/"
        self._render = render
        self._turn = threading.Lock()

    def page(self) -> bytes:
        with self._turn:
            return self._render()


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 30

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        # A site that points its own name at this machine must not get to read the code. Any port will do, for tunnels.
        if self.headers.get("Host", "").lower().partition(":")[0] not in (_LOOPBACK, "localhost"):
            self._refuse(HTTPStatus.FORBIDDEN, f"The report is served only as {self.server.url}")
        elif self.path.partition("?")[0] != "/":
            self._refuse(HTTPStatus.NOT_FOUND, f"There is only the report, at {self.server.url}")
        else:
            try:
                page = self.server.page()
            except PhasegateError as error:
                self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, f"{error.message}. {error.hint}")
            else:
                self._answer(HTTPStatus.OK, "text/html", page)

    def log_message(self, format: str, *args: object) -> None:
        """An open page asks every few seconds, which is not news."""

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._answer(status, "text/plain", printable(reason).encode())

    def _answer(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body), **_HEADERS}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
