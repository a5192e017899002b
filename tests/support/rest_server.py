"""restic's REST protocol, append-only and behind a password, as rest-server offers it. It runs in a guest.

Arguments: the repository's directory, the port on the loopback, and a file with USER:PASSWORD.
"""

import base64
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        kind, _slash, name = self.path.strip("/").partition("/")
        path = Path(sys.argv[1], kind, name[:2] if kind == "data" else "", name)
        if self.headers.get("Authorization") != f"Basic {base64.b64encode(Path(sys.argv[3]).read_bytes()).decode()}":
            return self.reply(401)
        if self.command == "DELETE" and kind != "locks":
            return self.reply(403)
        if self.command == "POST":
            path.write_bytes(body)
            return self.reply(200)
        if path.is_dir():
            files = [{"name": each.name, "size": each.stat().st_size} for each in path.rglob("*") if each.is_file()]
            return self.reply(200, json.dumps(files).encode())
        if not path.exists():
            return self.reply(404)
        if self.command == "DELETE":
            path.unlink()
            return self.reply(200)
        first, _dash, last = self.headers.get("Range", "bytes=0-")[len("bytes=") :].partition("-")
        content = path.read_bytes()[int(first) : int(last) + 1 if last else None]
        return self.reply(206 if "Range" in self.headers else 200, content)

    def reply(self, status, content=b""):
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.x.restic.rest.v2")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_words):
        """Keeps the requests out of the journal."""

    do_GET = do_HEAD = do_POST = do_DELETE = answer


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
