"""Pub/Sub's REST API, Google's token service and the metadata server, on loopback."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs


class StandIn(ThreadingHTTPServer):
    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.topics = {}  # "project/topic" to its messages
        self.requests = []  # the messages of each publish that was accepted
        self.faults = []  # what the next publishes meet: a status, or "drop"
        self.token_requests = []
        self.token_seconds = 3600
        self.token_status = 200
        self.wants_token = False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def data(self, topic):
        return [base64.b64decode(message["data"]) for message in self.topics[topic]]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=None):
        text = json.dumps(body or {"error": {"code": status, "message": "refused"}}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def give_token(self, request):
        server = self.server
        server.token_requests.append(request)
        token = f"secret-token-{len(server.token_requests)}"
        body = {"access_token": token, "expires_in": server.token_seconds, "request": request}
        self.answer(server.token_status, body)

    def topic(self):
        """The topic that the request may use. Otherwise it has been answered."""
        _, _, _, project, _, topic = self.path.removesuffix(":publish").split("/")
        token = self.headers["Authorization"] or ""
        if token.startswith("Bearer secret-token-") != self.server.wants_token:
            return self.answer(401)
        name = f"{project}/{topic}"
        return name if name in self.server.topics else self.answer(404)

    def do_GET(self):
        if self.path == "/computeMetadata/v1/instance/service-accounts/default/token":
            self.give_token({"flavor": self.headers["Metadata-Flavor"]})
        elif topic := self.topic():
            self.answer(200, {"name": topic})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/token":
            self.give_token({k: v[0] for k, v in parse_qs(body.decode()).items()})
        elif topic := self.topic():
            self.publish(topic, json.loads(body)["messages"], len(body))

    def publish(self, topic, messages, size):
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "drop":
            self.close_connection = True
        elif fault:
            self.answer(fault)
        elif (
            len(messages) > 1000
            or size > 10_000_000
            or len({message.get("orderingKey") for message in messages}) > 1
            or any(base64.b64decode(message["data"]) == b"poison" for message in messages)
        ):
            self.answer(400)
        else:
            self.server.topics[topic] += messages
            self.server.requests.append(messages)
            self.answer(200, {"messageIds": [str(i) for i, _ in enumerate(messages)]})
