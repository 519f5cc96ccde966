"""Who may ask, and what each address answers.

The token is the first part of every path. A cookie would also go to every other port of this machine, where a check
can listen. It is made here and kept only in memory, so nothing that this process starts can inherit it.
"""

import gc
import secrets
import socket
import threading
from collections.abc import Iterable
from pathlib import Path
from wsgiref.types import StartResponse, WSGIEnvironment

import msgspec
from werkzeug import Request, Response
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException, MethodNotAllowed, NotFound
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from orchestrator.errors import InputError, PhasegateError
from orchestrator.items.cache import Cache
from orchestrator.items.project import Project
from orchestrator.serve.actions import PageAction, act
from orchestrator.serve.views import Views
from orchestrator.text import printable

_LOOPBACK = "127.0.0.1"
_MOST_BYTES = 2 << 20
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # A page's own policy, which names its style and its script by their hashes, is in its head.
    "Content-Security-Policy": "frame-ancestors 'none'; base-uri 'none'; form-action 'none'; object-src 'none'",
}


class PageApplication:
    def __init__(self, root: Path, port: int) -> None:
        self.token = secrets.token_urlsafe(24)
        self._root = root
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (_LOOPBACK, "localhost")}
        self._writing = threading.Lock()
        self._views = Views(Project(root))

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        request.max_content_length = _MOST_BYTES
        try:
            response = self._answer(request, self._admit(request))
        except HTTPException as error:
            response = Response(error.description, error.code)
        except PhasegateError as error:
            response = Response(printable(f"{error.message.rstrip('.')}. {error.hint}"), 409)
        response.headers.update(_HEADERS)
        # Each request has a project of its own, whose gits end only once it is collected.
        response.call_on_close(gc.collect)
        return response(environ, start)

    def _admit(self, request: Request) -> str:
        """The name of what is asked for."""
        host, origin = request.headers.get("Host", "").lower(), request.headers.get("Origin")
        token, slash, name = request.path[1:].partition("/")
        if host not in self._hosts or not slash or not secrets.compare_digest(token.encode(), self.token.encode()):
            raise Forbidden("Open the address that `phasegate serve` printed. Each start prints a new one.")
        if origin != f"http://{host}" and (origin is not None or request.method != "GET"):
            raise Forbidden("Only phasegate's own page may ask for this.")
        return name

    def _answer(self, request: Request, name: str) -> Response:
        if request.method == "POST" and name == "act":
            try:
                action = msgspec.json.decode(request.get_data(), type=PageAction)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise BadRequest(f"This request cannot be read: {error}") from None
            with self._writing:
                act(Project(self._root), action)
            return Response(status=204)
        if request.method != "GET":
            raise MethodNotAllowed
        return Response(self._view(name, request), mimetype="text/html")

    def _view(self, name: str, request: Request) -> bytes:
        project, views, asked = Project(self._root, Cache(is_on=True)), self._views, request.args
        match name:
            case "":
                return views.home(project)
            case "item":
                return views.item(project, asked["item"])
            case "review":
                return views.review(project, asked["item"], whole=asked.get("view") == "whole")
            case "edition":
                return views.edition(project, asked["item"], asked["seen"])
            case "file":
                return views.file(project, asked["base"], asked["tip"], asked.getlist("path"))
        raise NotFound("There is no such page.")


class _Unlogged(WSGIRequestHandler):
    timeout = 60

    def log(self, type: str, message: str, *args: object) -> None:
        """Every request's line holds the token."""


def listen(root: Path, port: int) -> tuple[BaseWSGIServer, str]:
    """A server that is ready to serve, and its address."""
    try:
        # Left to bind the port itself, Werkzeug would print and exit.
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        hint = "Give another --port, or leave it out to get a free one."
        raise InputError("bad-port", f"port {port} cannot be used: {error.strerror}", hint=hint) from None
    with listener:
        site = PageApplication(root, port := listener.getsockname()[1])
        server = make_server(_LOOPBACK, port, site, threaded=True, request_handler=_Unlogged, fd=listener.fileno())
    server.socket.set_inheritable(False)
    return server, f"http://{_LOOPBACK}:{port}/{site.token}/"
