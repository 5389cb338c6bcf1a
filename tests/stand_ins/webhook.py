"""A local server that takes the place of any service that Apprise posts to."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "hunter2secret"


class Webhook:
    """`posts` has each request's body. `answer(body)` gives the status, and `taken` has those given 200."""

    def __init__(self):
        self.posts, self.taken = [], []
        self.answer = lambda body: 200

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.address = f"127.0.0.1:{self._http.server_port}"
        self.url = f"json://{self.address}/{SECRET}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._http.shutdown()
        self._http.server_close()

    @property
    def messages(self):
        """As Apprise's plain webhook sends them."""
        return [json.loads(body) for body in list(self.taken)]

    @property
    def titles(self):
        return [message["title"] for message in self.messages]

    def find(self, words):
        return next((message for message in self.messages if words in message["title"]), None)


def attached(message):
    (file,) = message["attachments"]
    return base64.b64decode(file["base64"])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        owner, body = self.server.owner, self.rfile.read(int(self.headers["Content-Length"]))
        owner.posts.append(body)
        if (status := owner.answer(body)) == 200:
            owner.taken.append(body)
        self.send_response(status)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *arguments):
        pass
