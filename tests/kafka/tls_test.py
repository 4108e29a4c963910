"""TLS and SASL settings reach the wire. The mock has neither, so a socket plays the broker."""

import json
import socket
import ssl
import struct
import subprocess

from harness import PATIENCE, KafkaTest

SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 17, 18, 36


def read_request(stream):
    request = stream.read(struct.unpack(">i", stream.read(4))[0])
    return (*struct.unpack(">hhi", request[:8]), request)


def credentials_from(connection):
    """Answers a client until it authenticates."""
    with connection.makefile("rwb") as stream:
        while True:
            kind, version, number, request = read_request(stream)
            if kind == SASL_AUTHENTICATE:
                return request
            if kind == API_VERSIONS:
                # Error 35 asks for version 0.
                body = struct.pack(">hi", 35, 0)
                if version == 0:
                    body = struct.pack(">hi6h", 0, 2, SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 0)
            else:
                body = struct.pack(">hih5s", 0, 1, 5, b"PLAIN")
            stream.write(struct.pack(">ii", len(body) + 4, number) + body)
            stream.flush()


class Security(KafkaTest):
    def setUp(self):
        super().setUp()
        make = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out ca -subj /CN=127.0.0.1"
        make += " -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(make.split(), cwd=self.folder, check=True, capture_output=True)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self.folder / "ca", self.folder / "key")
        self.listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.listener.settimeout(PATIENCE)
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"

    def accept(self):
        connection = self.enterContext(self.listener.accept()[0])
        connection.settimeout(PATIENCE)
        return self.enterContext(self.context.wrap_socket(connection, server_side=True))

    def start_group(self, *flags):
        properties = "security.protocol=sasl_ssl\nsasl.mechanism=PLAIN\nsasl.username=ann\n"
        (self.folder / "client").write_text(properties + "sasl.password=${SECRET}\n")
        flags = ["--brokers", self.address, "--topic=t", "--kafka-config=client", *flags]
        return self.start("group", *flags, SECRET="hunter2")

    def test_the_command(self):
        run = self.start_group("--kafka-option=ssl.ca.location=ca")
        self.assertIn(b"\0ann\0hunter2", credentials_from(self.accept()))
        self.assertNotIn("hunter2", run.kill().messages())

    def test_a_pipeline(self):
        source = {
            "seed_brokers": [self.address],
            "topics": ["t"],
            "tls": {"enabled": True, "root_cas": (self.folder / "ca").read_text()},
            "sasl": [{"mechanism": "PLAIN", "username": "ann", "password": "hunter2"}],
        }
        (self.folder / "c.yaml").write_text(json.dumps({"input": {"redpanda": source}}))
        self.start("run", "c.yaml")
        self.assertIn(b"\0ann\0hunter2", credentials_from(self.accept()))

    def test_an_unknown_certificate_is_refused(self):
        run = self.start_group()
        self.assertRaises(OSError, self.accept)
        self.until(lambda: "certificate verify failed" in run.messages())
