"""WSGI middleware that asks limiterd about each request. It needs Python 3.9 or later, and no package.

    from limiterd_wsgi import Limiterd
    app.wsgi_app = Limiterd(app.wsgi_app)                  # Flask
    application = Limiterd(get_wsgi_application())         # Django
"""
import logging
import os
import re
import socket
from collections import deque
from http.client import HTTPException, HTTPResponse
from urllib.parse import quote

# Headers that describe one connection or its body, or that are set below.
NOT_FORWARDED = re.compile(
    "connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|content-length|host"
    "|x-forwarded-(for|host|method|uri)|x-limiterd-token"
)
NOT_RELAYED = {"connection", "keep-alive", "transfer-encoding", "date"}
# limiterd reads 64 KiB. It may hang up on more, which would look like an outage and let the request through.
MAX_HEADER_BYTES = 60_000

log = logging.getLogger("limiterd")


class Limiterd:
    """address is limiterd's check listener, HOST:PORT or unix:PATH. token is its LIMITERD_CHECK_TOKEN, by default
    from the environment. After timeout seconds without an answer, the request goes through."""

    def __init__(self, app, address="127.0.0.1:8470", token=None, timeout=0.25):
        self.app, self.timeout = app, timeout
        self.token = os.environ.get("LIMITERD_CHECK_TOKEN", "") if token is None else token
        host, _, port = address.rpartition(":")
        self.address = address[len("unix:"):] if address.startswith("unix:") else (host.strip("[]"), int(port))
        self.idle, self.failing = deque(), False

    def __call__(self, environ, start_response):
        environ.pop("HTTP_X_LIMITERD_IDENTITY", None)
        question = self.question(environ)
        if len(question) > MAX_HEADER_BYTES:
            start_response("431 Request Header Fields Too Large", [("Content-Type", "text/plain")])
            return [b""]
        try:
            answer, body = self.ask(question)
            self.failing = False
        except (OSError, HTTPException) as error:
            if not self.failing:
                log.warning("limiterd did not answer, so requests go through: %r", error)
            self.failing = True
            return self.app(environ, start_response)

        if answer.status != 200:
            # Only silence lets a request through. A refused check does not, or a client could provoke one.
            start_response(f"{answer.status} {answer.reason}", [h for h in answer.getheaders() if h[0].lower() not in NOT_RELAYED])
            return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]
        if identity := answer.getheader("X-Limiterd-Identity"):
            environ["HTTP_X_LIMITERD_IDENTITY"] = identity
        limits = [h for h in answer.getheaders() if h[0].lower().startswith("x-ratelimit-")]

        def start_with_limits(status, headers, *rest):
            return start_response(status, headers if is_shared(headers) else [*headers, *limits], *rest)

        return self.app(environ, start_with_limits)

    def question(self, environ):
        own = [(key[len("HTTP_"):].lower().replace("_", "-"), value) for key, value in environ.items() if key.startswith("HTTP_")]
        if environ.get("CONTENT_TYPE"):
            own.append(("content-type", environ["CONTENT_TYPE"]))
        peer = environ.get("REMOTE_ADDR") or "127.0.0.1"  # a unix socket has no address
        uri = quote(environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", ""), safe="/;=:@,", encoding="latin-1", errors="replace")
        headers = [h for h in own if re.fullmatch("[a-z0-9.-]+", h[0]) and not NOT_FORWARDED.fullmatch(h[0])] + [
            ("Host", "limiterd"),
            ("X-Limiterd-Token", self.token),
            ("X-Forwarded-For", ", ".join(filter(None, [environ.get("HTTP_X_FORWARDED_FOR"), peer]))),
            ("X-Forwarded-Method", environ["REQUEST_METHOD"]),
            ("X-Forwarded-Host", environ.get("HTTP_HOST", "")),
            ("X-Forwarded-Uri", uri + "?" + environ.get("QUERY_STRING", "")),
        ]
        lines = [re.sub(r"[\0-\x1f\x7f]", " ", f"{name}: {value}") for name, value in headers]
        return "\r\n".join(["GET /v1/auth HTTP/1.1", *lines, "", ""]).encode("latin-1", "replace")

    def ask(self, question):
        while True:
            try:
                kept = self.idle.pop()
            except IndexError:
                return self.exchange(self.connect(), question)
            try:
                return self.exchange(kept, question)
            except ConnectionError:
                continue  # limiterd has closed this connection, as it does at a restart

    def connect(self):
        if isinstance(self.address, tuple):
            return socket.create_connection(self.address, self.timeout)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(self.timeout)
            connection.connect(self.address)
            return connection.dup()

    def exchange(self, connection, question):
        try:
            connection.sendall(question)
            with HTTPResponse(connection) as answer:
                answer.begin()
                body = answer.read()
        except BaseException:
            connection.close()
            raise
        if answer.will_close:
            connection.close()
        else:
            self.idle.append(connection)
        return answer, body


def is_shared(headers):
    """Says whether a CDN may cache a response. It would then show one caller's limit headers to the others."""
    control = ",".join(value.lower() for name, value in headers if name.lower() == "cache-control")
    return bool(re.search("public|s-maxage|max-age=0*[1-9]", control)) and not re.search("private|no-store|no-cache", control)
