"""The server: the page at `/`, what is on offer at `/api/setup`, and questions posted to `/api/KIND`."""

import errno
import mimetypes
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException, NotFound, RequestEntityTooLarge
from werkzeug.serving import WSGIRequestHandler, make_server

from c4rl.errors import UserError, brief, suggest
from c4rl.system.stopping import Stop
from c4rl.web.desk import Desk, Query
from c4rl.web.games import Json, read_line
from c4rl.web.guards import EVERY_ADDRESS, HEADERS, HangUp, check_sender, turn_at

LARGEST_REQUEST = 64 * 1024  # bytes
AT_ONCE = 8  # questions of one kind, so that slow solves cannot crowd out moves
QUEUE_SECONDS = 0.5  # how long one more waits for its turn
_FIELDS = ("position", "moves", "agent", "strength")
_POLL_SECONDS = 0.1


def create_app(desk: Desk, closing: threading.Event | None = None) -> Flask:
    """Setting `closing` ends the work in hand."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text, which no browser runs
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = LARGEST_REQUEST
    places = {kind: threading.Semaphore(AT_ONCE) for kind in desk.QUESTIONS}
    app.before_request(lambda: check_sender(request, desk.settings.host))
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.add_url_rule("/api/setup", "setup", desk.setup)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.post("/api/<kind>")
    def answer(kind: str) -> Json:
        if kind not in places:
            raise NotFound(f"there is no question {brief(kind)}; {suggest(kind, places)}")
        position, moves, agent, strength = _read_fields()
        connection = request.environ.get("werkzeug.socket")
        unwanted = Stop(closing, connection and HangUp(connection))
        desk.ready.wait()
        with turn_at(places[kind], Stop(unwanted, seconds=QUEUE_SECONDS)):
            line = read_line(position, moves, desk.roster.rules)
            found: Json = getattr(desk, kind)(Query(line, agent, strength, unwanted))
        return found

    app.register_error_handler(UserError, lambda error: ({"error": str(error)}, 400))
    app.register_error_handler(HTTPException, lambda error: ({"error": error.description}, error.code))
    return app


def _read_fields() -> list[str]:
    try:
        body = request.get_json(silent=True)
    except RequestEntityTooLarge:
        raise RequestEntityTooLarge(f"that is too long: the limit is {LARGEST_REQUEST // 1024} KB") from None
    except RecursionError:
        body = None
    if not isinstance(body, dict) or not all(isinstance(value, str) for value in body.values()):
        raise UserError('send application/json with text for values, such as {"moves": "4453"}')
    if unknown := sorted(body.keys() - _FIELDS):
        raise UserError(f"there is no field {brief(unknown[0])}; {suggest(unknown[0], _FIELDS)}")
    return [body.get(name, "") for name in _FIELDS]


class _Handler(WSGIRequestHandler):
    timeout = 30  # seconds for which a silent connection keeps its thread

    def log(self, type: str, message: str, *arguments: object) -> None:
        """The page shows what goes wrong, and Flask reports any fault of our own."""


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # the second is for a name that cannot be encoded
        code = getattr(error, "errno", None)
        if code in (errno.EADDRINUSE, errno.EACCES):
            why = "is in use, perhaps by another c4rl serve" if code == errno.EADDRINUSE else "is reserved"
            raise UserError(f"port {port} {why}; choose another, or port=0 for any free one") from None
        fix = "leave host out for 127.0.0.1"
        raise UserError(f"{brief(host)} is not an address of this machine; {fix}") from None


@contextmanager
def serving(desk: Desk, listener: socket.socket) -> Iterator[str]:
    """Answers until the block ends, with a thread for each request. Gives the page's address."""
    host, port = listener.getsockname()[:2]
    closing = threading.Event()
    app = create_app(desk, closing)
    server = make_server(host, port, app, threaded=True, request_handler=_Handler, fd=listener.fileno())
    threading.Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
    name = "localhost" if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    try:
        yield f"http://{name}:{port}/"
    finally:
        closing.set()
        server.shutdown()
