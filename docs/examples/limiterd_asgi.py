"""ASGI middleware that asks limiterd about each request. It needs Python 3.9 or later on asyncio, and no package.

    from limiterd_asgi import Limiterd
    app.add_middleware(Limiterd)                           # Starlette, FastAPI
    application = Limiterd(get_asgi_application())         # Django
"""
import asyncio
import logging
import os
import re
from urllib.parse import quote

# Headers that describe one connection or its body, or that are set below.
NOT_FORWARDED = re.compile(
    b"connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|content-length|host"
    b"|x-forwarded-(for|host|method|uri)|x-limiterd-token"
)
NOT_RELAYED = {b"connection", b"keep-alive", b"transfer-encoding", b"date"}
IDENTITY = b"x-limiterd-identity"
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
        self.loop, self.idle, self.failing = None, [], False

    async def __call__(self, scope, receive, send):
        if scope["type"] not in ("http", "websocket"):
            return await self.app(scope, receive, send)
        scope = {**scope, "headers": [h for h in scope["headers"] if h[0] != IDENTITY]}
        question = self.question(scope)
        if len(question) > MAX_HEADER_BYTES:
            return await refuse(scope, send, 431, [], b"")
        try:
            status, headers, body = await asyncio.wait_for(self.ask(question), self.timeout)
            self.failing = False
        except (OSError, EOFError, ValueError, asyncio.TimeoutError) as error:
            if not self.failing:
                log.warning("limiterd did not answer, so requests go through: %r", error)
            self.failing, status = True, None
        if status is None:
            return await self.app(scope, receive, send)
        if status != 200:
            # Only silence lets a request through. A refused check does not, or a client could provoke one.
            return await refuse(scope, send, status, [h for h in headers if h[0] not in NOT_RELAYED], body)

        scope["headers"] += [h for h in headers if h[0] == IDENTITY]
        limits = [h for h in headers if h[0].startswith(b"x-ratelimit-")]

        async def send_with_limits(message):
            if message["type"] == "http.response.start":
                own = list(message.get("headers", []))
                message = {**message, "headers": own if is_shared(own) else own + limits}
            await send(message)

        await self.app(scope, receive, send_with_limits)

    def question(self, scope):
        def values(name):
            return [value for key, value in scope["headers"] if key == name]

        peer = (scope.get("client") or [""])[0] or "127.0.0.1"  # a unix socket has no address
        path = quote(scope["path"], safe="/;=:@,", errors="replace").encode()
        headers = [h for h in scope["headers"] if not NOT_FORWARDED.fullmatch(h[0])] + [
            (b"Host", b"limiterd"),
            (b"X-Limiterd-Token", self.token.encode()),
            (b"X-Forwarded-For", b", ".join([*values(b"x-forwarded-for"), peer.encode()])),
            (b"X-Forwarded-Method", scope.get("method", "GET").encode()),
            (b"X-Forwarded-Host", b"".join(values(b"host")[:1])),
            (b"X-Forwarded-Uri", path + b"?" + scope.get("query_string", b"")),
        ]
        lines = [re.sub(rb"[\0-\x1f\x7f]", b" ", name + b": " + value) for name, value in headers]
        return b"\r\n".join([b"GET /v1/auth HTTP/1.1", *lines, b"", b""])

    async def ask(self, question):
        if self.loop is not asyncio.get_running_loop():  # a test client may start a loop for each request
            self.loop, self.idle = asyncio.get_running_loop(), []
        while self.idle:
            try:
                return await self.exchange(*self.idle.pop(), question)
            except (ConnectionError, EOFError):
                continue  # limiterd has closed this connection, as it does at a restart
        if isinstance(self.address, tuple):
            return await self.exchange(*await asyncio.open_connection(*self.address), question)
        return await self.exchange(*await asyncio.open_unix_connection(self.address), question)

    async def exchange(self, reader, writer, question):
        try:
            if writer.is_closing():
                raise ConnectionResetError
            writer.write(question)
            status_line, *lines = (await reader.readuntil(b"\r\n\r\n")).strip().split(b"\r\n")
            headers = [(name.lower(), value.strip()) for name, _, value in (line.partition(b":") for line in lines)]
            body = await reader.readexactly(int(dict(headers).get(b"content-length", 0)))
            status = int(status_line[len("HTTP/1.1 "):][:3])
        except BaseException:
            writer.close()
            raise
        self.idle.append((reader, writer))
        return status, headers, body


async def refuse(scope, send, status, headers, body):
    if scope["type"] == "websocket":
        return await send({"type": "websocket.close"})  # the server answers 403
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def is_shared(headers):
    """Says whether a CDN may cache a response. It would then show one caller's limit headers to the others."""
    control = b",".join(value.lower() for name, value in headers if name.lower() == b"cache-control")
    return bool(re.search(b"public|s-maxage|max-age=0*[1-9]", control)) and not re.search(b"private|no-store|no-cache", control)
