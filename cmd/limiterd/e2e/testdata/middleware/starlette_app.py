"""Answers as the Go tests' echo does. Arguments: the port, and limiterd's address."""
import sys

import uvicorn
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse

from limiterd_asgi import Limiterd


async def echo(request):
    copied = {"X-Limiterd-Identity": "App-Saw-Identity", "Answer-Cache-Control": "Cache-Control"}
    headers = {to: request.headers[name] for name, to in copied.items() if name in request.headers}
    target = b"?".join(filter(None, [request.scope["raw_path"], request.scope["query_string"]])).decode()
    text = f"app: {request.method} {target} {len(await request.body())}"
    return PlainTextResponse(text, 403 if target == "/forbidden" else 200, headers)


async def hang_up(websocket):
    await websocket.accept()
    await websocket.close()


app = Starlette()
app.add_websocket_route("/", hang_up)
app.add_route("/{path:path}", echo, methods=["GET", "POST", "PUT", "OPTIONS"])
app.add_middleware(Limiterd, address=sys.argv[2], timeout=0.08)
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), proxy_headers=False, access_log=False, ws="wsproto")
