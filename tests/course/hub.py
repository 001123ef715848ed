"""A real JupyterHub with ngshare, on loopback, whose users each have a home folder and a Jupyter server."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil
import requests
from support import BIN, run, write

HOST = "127.0.0.1"
PATIENCE = 300
# ngshare 0.6 stores nothing under SQLAlchemy 2, so .ci/run installs it here with SQLAlchemy 1.4.
NGSHARE_PACKAGES = BIN.parent / "ngshare"

# ngshare's own command listens on every interface.
NGSHARE = """
import asyncio, os
from urllib.parse import urlparse
from ngshare.ngshare import MyApplication

async def serve():
    prefix, url = os.environ["JUPYTERHUB_SERVICE_PREFIX"], urlparse(os.environ["JUPYTERHUB_SERVICE_URL"])
    app = MyApplication(prefix, "sqlite:///ngshare.db", "files", admin=["teacher"], autoreload=False)
    app.listen(url.port, url.hostname)
    await asyncio.Event().wait()

asyncio.run(serve())
"""


class Hub:
    def __init__(self, folder, users):
        self.folder, self.users = folder, users
        with ExitStack() as stack:
            sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(4)]
            self.url, self._hub, self._proxy, self._ngshare = (
                f"http://{HOST}:{each.getsockname()[1]}" for each in sockets
            )
        self._tokens = {user: secrets.token_hex(16) for user in users}
        # Stands in for /etc/jupyter.
        self.settings = folder / "etc"
        settings = (
            "import ngshare_exchange\n"
            f"ngshare_exchange.configureExchange(get_config(), '{self.url}/services/ngshare')\n"
        )
        write(self.settings / "nbgrader_config.py", settings)
        for user in users:
            self.home(user).mkdir(parents=True)

    def home(self, user):
        return self.folder / "home" / user

    def environment(self, user):
        """That of a terminal in the user's server."""
        return {
            "HOME": str(self.home(user)),
            "JUPYTER_CONFIG_PATH": str(self.settings),
            "JUPYTER_DATA_DIR": str(self.home(user) / ".local/share/jupyter"),
            "JUPYTERHUB_USER": user,
            "JUPYTERHUB_API_TOKEN": self._tokens[user],
        }

    def nbgrader(self, user, *args, cwd=None, status=0, env=None):
        environment = self.environment(user) | (env or {})
        done = run("nbgrader", *args, cwd=cwd or self.home(user), status=status, env=environment)
        return done.stdout + done.stderr

    def request(self, user, method, path, **options):
        headers = {"Authorization": f"token {self._tokens[user]}"}
        response = requests.request(method, self.url + path, headers=headers, timeout=PATIENCE, **options)
        assert response.ok, f"{response.status_code} {response.text[:500]}\n{self._log()}"
        return response.json() if response.content else None

    def add_course(self, name, students):
        self.request(
            "teacher", "POST", f"/services/ngshare/course/{name}", data={"instructors": '["teacher"]'}
        )
        details = {"first_name": "", "last_name": "", "email": ""}
        for student in students:
            self.request("teacher", "POST", f"/services/ngshare/student/{name}/{student}", data=details)

    def start_server(self, user):
        self.request(user, "POST", f"/hub/api/users/{user}/server")
        self._wait(lambda: self.request(user, "GET", f"/hub/api/users/{user}")["server"])

    def addresses(self):
        """Where the hub, and all that it started, listen."""
        sockets = [each for process in self._processes() for each in process.net_connections()]
        return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}

    @contextmanager
    def running(self):
        config = write(self.folder / "jupyterhub_config.json", json.dumps(self._config()))
        with (self.folder / "hub.log").open("w") as log:
            self._process = psutil.Popen(
                [BIN / "jupyterhub", "-f", config], cwd=self.folder, stdout=log, stderr=subprocess.STDOUT
            )
        try:
            self._wait(lambda: requests.get(f"{self.url}/services/ngshare/healthz", timeout=PATIENCE).ok)
            yield self
        finally:
            processes = self._processes()
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._process.wait()

    def _config(self):
        ngshare = {"name": "ngshare", "url": self._ngshare, "command": [sys.executable, "-c", NGSHARE]}
        ngshare["environment"] = {"PYTHONPATH": str(NGSHARE_PACKAGES)}
        unused = "jupyterlab", "notebook", "jupyter_lsp"
        return {
            "JupyterHub": {
                "bind_url": self.url,
                "hub_bind_url": self._hub,
                "authenticator_class": "null",
                "spawner_class": "simple",
                "services": [ngshare],
                "api_tokens": {token: user for user, token in self._tokens.items()},
            },
            "Authenticator": {"allowed_users": self.users},
            "ConfigurableHTTPProxy": {
                "api_url": self._proxy,
                "command": [str(BIN / "configurable-http-proxy")],
            },
            "SimpleLocalProcessSpawner": {"home_dir_template": str(self.home("{username}"))},
            "Spawner": {
                "ip": HOST,
                "cmd": [str(BIN / "jupyterhub-singleuser")],
                "args": [
                    "--allow-root",
                    *(f"--ServerApp.jpserver_extensions={name}=False" for name in unused),
                ],
                "environment": {
                    "JUPYTER_CONFIG_PATH": str(self.settings),
                    "JUPYTERHUB_SINGLEUSER_APP": "jupyter_server.serverapp.ServerApp",
                    "PATH": os.environ["PATH"],
                },
                "http_timeout": PATIENCE,
            },
        }

    def _processes(self):
        if self._process.poll() is not None:
            return []
        return [self._process, *self._process.children(recursive=True)]

    def _wait(self, ready):
        deadline = time.monotonic() + PATIENCE
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(requests.ConnectionError):
                if ready():
                    return
            time.sleep(0.2)
        raise AssertionError(self._log())

    def _log(self):
        return (self.folder / "hub.log").read_text()[-5000:]
