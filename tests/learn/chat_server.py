"""An OpenAI-compatible endpoint on loopback, whose replies a test scripts."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


@contextmanager
def chat_server(answer):
    """Yields its name and the requests so far. `answer(prompt, picture urls)` gives text, a choice, or a status."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
            content = body["messages"][0]["content"]
            *pictures, text = [{"text": content}] if isinstance(content, str) else content
            reply = answer(text["text"], [picture["image_url"]["url"] for picture in pictures])
            self.send_response(reply if isinstance(reply, int) else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            choice = {"message": {"content": reply}} if isinstance(reply, str) else reply
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1#mock", requests
        finally:
            server.shutdown()
