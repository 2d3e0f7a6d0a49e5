"""Answers as the Go tests' echo does. Arguments: the port, and limiterd's address."""
import sys

from flask import Flask, request

from limiterd_wsgi import Limiterd

app = Flask(__name__)
app.wsgi_app = Limiterd(app.wsgi_app, address=sys.argv[2], timeout=0.08)


@app.before_request
def echo():
    copied = {"X-Limiterd-Identity": "App-Saw-Identity", "Answer-Cache-Control": "Cache-Control"}
    headers = {to: request.headers[name] for name, to in copied.items() if name in request.headers}
    text = f"app: {request.method} {request.environ['RAW_URI']} {len(request.get_data())}"
    return text, 403 if request.path == "/forbidden" else 200, headers


app.run("127.0.0.1", int(sys.argv[1]))
