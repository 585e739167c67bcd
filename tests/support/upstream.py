"""The strict provider behind HTTP, on loopback. It records what a gateway sends it."""

import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from anamnesis_proxy.embedding.vocabulary import count_tokens

from . import provider, replies
from .client import readable

ROUTES = {"completions": "chat", "messages": "messages", "responses": "responses"}
ROUTES |= {"compact": "responses", "generateContent": "gemini", "streamGenerateContent": "gemini"}


class Upstream(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.bodies, self.headers, self.rejections = [], [], []
        self.installed, self.loaded = [], []  # what it lists, when it plays Ollama
        self.usage = lambda tokens: tokens
        self.script = lambda body: "Done."  # text, or a (tool, arguments) call
        self.thinks_before_text = True
        self.refuses = lambda body: None  # or why, for a refusal that the test expects
        self.cache, self.reported = None, 0
        self.mid_stream = lambda: None

    def answer(self, dialect, body):
        self.bodies.append(body)
        provider.check(dialect, body)
        system = list(map(body.get, ("system", "instructions", "systemInstruction")))
        tokens = count_tokens(readable([system, provider.history(body)]))
        tokens, cached = self.cache.charge(body, time.time()) if self.cache else (tokens, None)
        self.reported = self.usage(tokens)
        signature = provider.sign(body) if dialect == "messages" and "thinking" in body else None
        said = self.script(body)
        signature = signature if self.thinks_before_text or not isinstance(said, str) else None
        return replies.Reply(
            secrets.token_hex(6), body["model"], said, self.reported, signature, cached
        )

    def handle_error(self, request, client_address):
        """A gateway that is stopped drops its connections."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        models = self.server.loaded if self.path == "/api/ps" else self.server.installed
        self._send(200, {"models": models})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        model, _, route = self.path.partition("?")[0].rpartition("/")[2].rpartition(":")
        if (dialect := ROUTES.get(route)) == "gemini":
            body |= {"model": model, "stream": route.startswith("stream")}
        if self.path == "/api/show":
            self._send(200, next(m for m in self.server.installed if m["name"] == body["model"]))
            return
        if self.path == "/api/generate":
            self.server.loaded = self.server.installed
        if not dialect:
            self.server.bodies.append(body)
            self._send(200, replies.OTHER)
            return
        if why := self.server.refuses(body):
            self.server.bodies.append(body)
            self._refuse(why)
            return
        try:
            reply = self.server.answer(dialect, body)
        except provider.RejectedError as error:
            self.server.rejections.append(str(error))
            self._refuse(str(error))
            return
        whole, events = replies.FORMATS[dialect](reply)
        if body.get("stream"):
            self._stream(events)
        else:
            self._send(200, whole)

    def _refuse(self, why):
        detail = {"type": "invalid_request_error", "message": why}
        self._send(400, {"type": "error", "error": detail})

    def _send(self, status, payload):
        encoded = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def _stream(self, events):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("connection", "close")
        self.end_headers()
        for event in events:
            if event is replies.PAUSE:
                self.server.mid_stream()
            elif isinstance(event, str):
                self.wfile.write(f"data: {event}\n\n".encode())
            else:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
