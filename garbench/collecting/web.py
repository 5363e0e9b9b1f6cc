"""The voting page's server."""

import logging
import socket
from pathlib import Path
from typing import Annotated, Literal

import flask
from pydantic import BaseModel, StringConstraints, ValidationError
from werkzeug.serving import BaseWSGIServer, make_server

from garbench.collecting.ballot_box import BallotBox, StaleBallotError
from garbench.core.errors import InputError
from garbench.core.images import encoded, to_picture

HOST = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Step(BaseModel):
    voter: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
    action: Literal["start", "left", "right", "tie", "skip", "undo"]
    ballot: str = ""


def make_app(box: BallotBox) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=Path(__file__).with_name("page"), static_url_path="")
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=4096)

    @app.get("/")
    def page() -> flask.Response:
        return app.send_static_file("index.html")

    @app.get("/image/<ballot>/<any(left, right):side>")
    def image(ballot: str, side: str) -> flask.Response:
        pixels = box.contest.image(box.pair(ballot)[side == "right"])
        # Uncompressed, so that not even its length says where it came from.
        return flask.Response(encoded(to_picture(pixels), compress_level=0), mimetype="image/png")

    @app.post("/step")
    def step() -> dict[str, object]:
        if flask.request.origin != flask.request.host_url.rstrip("/"):
            flask.abort(403)
        asked = Step.model_validate(flask.request.get_json())
        if asked.action not in ("start", "undo"):
            box.cast(asked.ballot, asked.action, asked.voter)
        again = asked.action == "undo" and box.withdraw(asked.ballot)
        ballot, trouble = (asked.ballot, "") if again else box.next(asked.voter)
        reply = {"ballot": ballot, "count": box.count(asked.voter), "question": box.question}
        return reply | ({"note": f"{trouble} It is passed over."} if trouble else {})

    @app.after_request
    def guarded(response: flask.Response) -> flask.Response:
        response.headers.update(HEADERS)
        return response

    app.register_error_handler(StaleBallotError, lambda error: ({"error": str(error)}, 409))
    app.register_error_handler(ValidationError, lambda _: ({"error": "Bad name or choice."}, 400))
    app.register_error_handler(InputError, lambda error: ({"error": str(error)}, 503))
    return app


def open_server(box: BallotBox, port: int) -> BaseWSGIServer:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # or it prints every request
    try:
        with socket.create_server((HOST, port)) as listening:
            return make_server(HOST, port, make_app(box), threaded=True, fd=listening.fileno())
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}. Choose another with --port.") from error
