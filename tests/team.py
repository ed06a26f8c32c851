"""A team server for a test, and a small client for it."""

import contextlib
import json
import urllib.error
import urllib.request
from pathlib import Path

import kit

TOKEN = "marker-admin-token"


class Server:
    def __init__(self, folder, *flags, env=None):
        self.folder, self.flags, self.env = Path(folder), flags, env or {}
        self.port = kit.free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.running = contextlib.ExitStack()

    def __enter__(self):
        command = [kit.ENVSHIP, "serve", "--port", self.port, "--data", self.folder / "data", *self.flags]
        env = {"ENVSHIP_ADMIN_TOKEN": TOKEN, **self.env}
        self.process = self.running.enter_context(
            kit.background(*command, log=self.folder / "server.log", port=self.port, env=env, cwd=self.folder)
        )
        return self

    def __exit__(self, *_):
        self.running.close()

    def restart(self):
        """After SIGKILL."""
        self.running.close()
        self.__enter__()

    def call(self, method, path, body=None, status=None, token=TOKEN, headers=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        url = self.url + (path if path.startswith("/") else f"/dex/api/v1/{path}")
        sent = {
            "Content-Type": "application/octet-stream",
            **({"Authorization": f"Bearer {token}"} if token else {}),
            **(headers or {}),
        }
        try:
            answer = urllib.request.urlopen(urllib.request.Request(url, data, sent, method=method), timeout=60)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            text = answer.read().decode()
        assert answer.status == status if status else answer.status < 300, (answer.status, text)
        return json.loads(text) if answer.headers.get_content_type() == "application/json" else text

    def cli(self, *arguments, **options):
        return kit.envship(*arguments, env={"ENVSHIP_SERVER": self.url, "ENVSHIP_TOKEN": TOKEN}, **options)

    def files(self, name, files, type="files"):
        self.call("POST", "resources", {"name": name, "type": type})
        for path, text in files.items():
            self.call("PUT", f"resources/{name}/{path}", text.encode())

    def job(self, name, script, **spark):
        self.files(name, {"job.py": script})
        self.call(
            "POST", "jobs", {"name": name, "mounts": [{"resourceName": name}], "spark": {"file": "job.py", **spark}}
        )

    def reach(self, path, *statuses):
        return kit.wait_for(
            lambda: (found := self.call("GET", path))["status"] in statuses and found, f"{path} to be {statuses}", 300
        )

    def output(self, run, status="succeeded"):
        ended = self.reach(f"job-runs/{run}", "succeeded", "failed", "killed", "unknown")
        text = self.call("GET", f"job-runs/{run}/logs?type=driver/stdout")
        assert ended["status"] == status, text + self.call("GET", f"job-runs/{run}/logs?type=driver/stderr")[-4000:]
        return text
