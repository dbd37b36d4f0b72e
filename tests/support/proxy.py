"""A proxy on loopback that spoils chosen requests on their way to a server."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def faulty_proxy(client, faults):
    """Each POST takes the next fault: a status to answer with, or `drop` to lose the answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fault = faults.pop(0) if faults and self.command == "POST" else None
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if isinstance(fault, int):
                self.answer(fault, "text/html", b"<h1>Not now</h1>")
                return
            answer = client.request(
                self.command, self.path, content=body, headers=self.headers.items()
            )
            if fault is None:
                self.answer(answer.status_code, answer.headers["content-type"], answer.content)

        do_POST = do_GET

        def answer(self, status, content_type, body):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()
