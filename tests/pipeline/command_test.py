"""`weir run` and `weir lint` as commands, and gcp_pubsub against a stand-in."""

import base64
import io
import json
import os
import signal
import subprocess
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

from stand_in import StandIn

WEIR = os.environ["WEIR"]


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {k: v for k, v in os.environ.items() if "SAN_OPTIONS" in k}
        self.environment["HOME"] = str(self.folder)

    def start(self, config, *flags, command="run"):
        (self.folder / "c.yaml").write_text(json.dumps(config, indent=1))
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        arguments = [WEIR, command, "c.yaml", *flags]
        return subprocess.Popen(arguments, cwd=self.folder, env=self.environment, **pipes)

    def weir(self, config, lines=b"", *flags, status=0, command="run"):
        with self.start(config, *flags, command=command) as process:
            try:
                out, errors = process.communicate(lines, timeout=60)
            finally:
                process.kill()
        self.assertEqual(process.returncode, status, errors)
        self.assertNotIn(b"secret", errors)
        return out, errors.decode()

    def rejects(self):
        return [json.loads(line) for line in (self.folder / "e").read_text().splitlines()]


class Commands(InFolder):
    def test_lint_and_run_refuse_the_same(self):
        for command in ["lint", "run"]:
            _, errors = self.weir({"output": {"fil": {}}}, status=2, command=command)
            self.assertIn('c.yaml:3:3: weir has no output "fil"; did you mean "file"?', errors)
        self.assertEqual(self.weir({}, command="lint"), (b"", ""))

    def test_rejects_decide_the_exit_status(self):
        config = {"output": {"reject_errored": {"stdout": {}}, "processors": [{"mapping": "this"}]}}
        self.weir(config, b"1\nx\n", status=3)
        self.weir(config, b"x\n", "--errors", "e", status=3)
        out, _ = self.weir(config, b"1\nx\n", "--errors", "e", "--stats", "s", "--workers", "3")
        self.assertEqual(out, b"1\n")
        reject = self.rejects()[-1]
        self.assertEqual([reject[k] for k in ["reason", "line", "event"]], ["undelivered", 2, "x"])
        stats = json.loads((self.folder / "s").read_text())
        self.assertEqual([stats[k] for k in ["events", "rows", "rejected"]], [2, 1, 1])

    def test_a_signal_flushes_what_is_held(self):
        config = {"input": {"batched": {"child": {"stdin": {}}, "policy": {"count": 2}}}}
        with self.start(config) as process:
            os.write(process.stdin.fileno(), b"a\nb\nc\n")
            self.assertEqual(process.stdout.read(4), b"a\nb\n")
            process.send_signal(signal.SIGTERM)
            self.assertEqual(process.stdout.read(), b"c\n")
        self.assertEqual(process.returncode, 0)

    def test_a_signal_leaves_the_rows_of_an_aggregate_partial(self):
        outputs = [{"stdout": {}}, {"stdout": {}, "processors": [{"aggregate": {}}]}]
        with self.start({"output": {"broker": {"outputs": outputs}}}) as process:
            os.write(process.stdin.fileno(), b"{}\n")
            self.assertEqual(process.stdout.read(3), b"{}\n")
            process.send_signal(signal.SIGTERM)
            self.assertEqual(process.stdout.read(), b'{"count":1,"partial":true}\n')
        self.assertEqual(process.returncode, 0)

    def test_other_programs_read_its_zip(self):
        archive = {"archive": {"format": "zip", "path": "${! content() }.txt"}}
        config = {"output": {"stdout": {"codec": "append"}, "processors": [archive]}}
        with zipfile.ZipFile(io.BytesIO(self.weir(config, "é\n".encode())[0])) as files:
            self.assertEqual(files.read("é.txt").decode(), "é")

    def test_unpacking_has_a_limit(self):
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, True, 1) as files:
            files.writestr("zeros", bytes(257 << 20))
        steps = [{"unarchive": {"format": "zip"}}, {"mapping": "error()"}]
        out, _ = self.weir(
            {"input": {"stdin": {"codec": "all-bytes"}, "processors": steps}}, packed.getvalue()
        )
        self.assertIn(b"more than 256 MiB", out)


def publishing(topic="events", **fields):
    return {"output": {"gcp_pubsub": {"project": "p", "topic": topic, **fields}}}


class WithStandIn(InFolder):
    """Every address that weir could fall back on is the stand-in's."""

    def setUp(self):
        super().setUp()
        self.server = StandIn()
        self.addCleanup(self.server.close)
        self.server.topics = {"p/events": [], "p/bundles": []}
        self.environment["GCE_METADATA_HOST"] = self.server.host
        self.environment["PUBSUB_EMULATOR_HOST"] = self.server.host


class Publishing(WithStandIn):
    def test_a_group_arrives_as_an_archive_despite_faults(self):
        steps = [
            {"archive": {"format": "tar"}},
            {"compress": {"algorithm": "gzip"}},
            {"mapping": 'meta kind = "alerts"'},
        ]
        cases = [{"check": '@kind == "alerts"', **publishing("bundles")}, publishing()]
        config = {
            "input": {"batched": {"child": {"stdin": {}}, "policy": {"count": 10}}},
            "pipeline": {
                "processors": [{"group_by": [{"check": "this > 5", "processors": steps}]}]
            },
            "output": {"switch": {"cases": cases}},
        }
        self.server.faults = [503, "drop", 429, "drop", 500]
        self.weir(config, b"7\n1\n8\n2\n")
        self.assertEqual(self.server.data("p/events"), [b"1", b"2"])
        self.assertEqual(
            [m["attributes"] for m in self.server.topics["p/bundles"]], [{"kind": "alerts"}]
        )
        with tarfile.open(fileobj=io.BytesIO(self.server.data("p/bundles")[0]), mode="r:gz") as tar:
            self.assertEqual(
                {e.name: tar.extractfile(e).read() for e in tar}, {"0": b"7", "1": b"8"}
            )

    def test_requests_keep_the_limits_and_each_key_its_order(self):
        lines = [b"%d" % n for n in range(5000)]
        self.server.faults = [None, 503]
        self.weir(publishing(ordering_key="${! this % 2 }"), b"\n".join(lines))
        for key in [0, 1]:
            self.assertEqual(
                [d for d in self.server.data("p/events") if int(d) % 2 == key], lines[key::2]
            )
        self.assertLess(len(self.server.requests), 20)
        large = publishing("bundles") | {
            "pipeline": {"processors": [{"mapping": "content().repeat(3000000)"}]}
        }
        self.weir(large, b"a\nb\nc\n")
        self.assertEqual([d[:1] for d in self.server.data("p/bundles")], [b"a", b"b", b"c"])

    def test_what_can_never_be_delivered_is_rejected_alone(self):
        config = publishing("${! @topic }", metadata={"exclude_prefixes": ["top"]})
        mapping = 'meta = this.meta | {}\nmeta topic = this.topic | "events"\nroot = this.data'
        config["pipeline"] = {"processors": [{"mapping": mapping}]}
        events = [
            {"data": "first"},
            {"data": "poison"},
            {"data": "x", "topic": "missing"},
            {"data": "x", "topic": "events/../bundles"},
            {"data": "x", "meta": {"googly": 1}},
            {"data": ""},
            {"data": "last", "meta": {"n": 2}},
        ]
        self.weir(config, "\n".join(map(json.dumps, events)).encode(), "--errors", "e")
        self.assertEqual(self.server.data("p/events"), [b"first", b"last"])
        self.assertEqual(self.server.topics["p/events"][1]["attributes"], {"n": "2"})
        self.assertEqual(sorted(reject["line"] for reject in self.rejects()), [2, 3, 4, 5, 6])

    def test_a_fallback_takes_over_after_the_timeout(self):
        self.server.faults = [503] * 100
        outputs = [publishing(publish_timeout="200ms")["output"], {"stdout": {}}]
        self.assertEqual(self.weir({"output": {"fallback": outputs}}, b"a\n")[0], b"a\n")


class Credentials(WithStandIn):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.certificate, cls.key = folder / "certificate", folder / "key"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=stand-in -addext"
        files = ["subjectAltName=IP:127.0.0.1", "-out", cls.certificate, "-keyout", cls.key]
        subprocess.run(request.split() + files, check=True, capture_output=True)

    def setUp(self):
        super().setUp()
        self.secure = StandIn((self.certificate, self.key))
        self.addCleanup(self.secure.close)
        self.secure.topics = {"p/events": []}
        self.secure.wants_token = True
        del self.environment["PUBSUB_EMULATOR_HOST"]
        self.environment["SSL_CERT_FILE"] = str(self.certificate)
        self.token_uri = f"http://{self.server.host}/token"
        self.user = {
            "type": "authorized_user",
            "refresh_token": "secret/r",
            "token_uri": self.token_uri,
        }

    def publish(self, status=0, **fields):
        return self.weir(publishing(endpoint=self.secure.host, **fields), b"a\n", status=status)[1]

    def test_a_service_account_signs_its_assertion(self):
        account = {
            "type": "service_account",
            "client_email": "w@p.test",
            "token_uri": self.token_uri,
        }
        self.publish(credentials_json=json.dumps(account | {"private_key": self.key.read_text()}))
        self.assertEqual(self.secure.data("p/events"), [b"a"])
        [request] = self.server.token_requests
        self.assertEqual(request["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer")
        signed, signature = request["assertion"].rsplit(".", 1)
        claims = json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))
        self.assertEqual([claims["iss"], claims["aud"]], ["w@p.test", self.token_uri])
        sign = ["openssl", "dgst", "-sha256", "-sign", self.key]
        expected = subprocess.run(
            sign, input=signed.encode(), capture_output=True, check=True
        ).stdout
        self.assertEqual(base64.urlsafe_b64decode(signature + "=="), expected)
        self.publish(2, credentials_json=json.dumps(account | {"private_key": "secret"}))

    def test_default_credentials_come_from_a_file_or_the_metadata_server(self):
        self.publish()
        (self.folder / "user.json").write_text(json.dumps(self.user))
        self.environment["GOOGLE_APPLICATION_CREDENTIALS"] = "user.json"
        self.publish()
        from_server, from_file = self.server.token_requests
        self.assertEqual(
            [from_server["flavor"], from_file["refresh_token"]], ["Google", "secret/r"]
        )

    def test_a_token_is_renewed_when_it_expires_or_is_refused(self):
        self.secure.faults = [401]
        self.publish()
        self.assertEqual(len(self.server.token_requests), 2)
        self.server.token_seconds = 0
        self.publish()
        self.assertEqual(len(self.server.token_requests), 4)
        self.assertEqual(self.secure.data("p/events"), [b"a", b"a"])

    def test_refused_credentials_and_a_wrong_certificate_stop_the_run(self):
        self.server.token_status = 400
        self.assertIn("cannot get a token", self.publish(1, credentials_json=json.dumps(self.user)))
        self.server.token_status = 200
        del self.environment["SSL_CERT_FILE"]
        self.assertIn("certificate", self.publish(1))
