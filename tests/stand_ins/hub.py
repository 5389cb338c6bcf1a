"""A stand-in for the Hugging Face Hub on loopback: what its client needs to upload a dataset through LFS."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "stand-in-token"


class Hub:
    """It holds one dataset. `private` is None until that is created."""

    def __init__(self):
        self.requests, self.files, self.large, self.private = [], {}, {}, None

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.hub = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._http.shutdown()
        self._http.server_close()

    def environment(self, folder):
        """Keeps the client away from the real Hub, and from the developer's own token."""
        quiet = {f"HF_HUB_DISABLE_{what}": "1" for what in ("XET", "TELEMETRY", "PROGRESS_BARS")}
        paths = {"HF_HOME": str(folder), "HF_TOKEN_PATH": str(folder / "token")}
        return quiet | paths | {"HF_ENDPOINT": self.url, "HF_TOKEN": TOKEN, "NO_PROXY": "127.0.0.1"}

    def answer(self, path, body):
        if path == "/api/repos/create":
            asked, existed = json.loads(body), self.private is not None
            if not existed:
                self.private = asked["visibility"] == "private"
            status = 409 if existed else 200
            return status, {"url": f"{self.url}/datasets/{asked['organization']}/{asked['name']}"}
        if path == "/api/validate-yaml":
            return 200, {}
        if "/preupload/" in path:
            modes = {
                file["path"]: "lfs" if "/" in file["path"] else "regular"
                for file in json.loads(body)["files"]
            }
            return 200, {
                "files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]
            }
        if path.endswith("/objects/batch"):
            upload = {"actions": {"upload": {"href": f"{self.url}/large"}}}
            return 200, {"objects": [one | upload for one in json.loads(body)["objects"]]}
        if path == "/large":
            self.large[hashlib.sha256(body).hexdigest()] = body
            return 200, {}
        if "/commit/" in path:
            for file in (line["value"] for line in map(json.loads, body.splitlines()[1:])):
                self.files[file["path"]] = (
                    self.large[file["oid"]] if "oid" in file else base64.b64decode(file["content"])
                )
            return 200, {"commitUrl": f"{self.url}/datasets/me/set/commit/{'0' * 40}", "commitOid": "0" * 40}
        if path.startswith("/api/datasets/"):
            siblings = [{"rfilename": name} for name in [".gitattributes", *self.files]]
            return 200, {"id": "me/set", "private": self.private, "siblings": siblings}
        return 404, {"error": "Not found."}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hub, path = self.server.hub, self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hub.requests.append(path)
        known = path == "/large" or self.headers["Authorization"] == f"Bearer {TOKEN}"
        status, answer = hub.answer(path, body) if known else (401, {"error": "Invalid credentials."})
        self.send_response(status)
        self.send_header("Content-Length", str(len(data := json.dumps(answer).encode())))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_PUT = do_POST

    def log_message(self, *arguments):
        pass
