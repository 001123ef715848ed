import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright
from support import BIN

PATIENCE = 120_000
TOKEN = "test"


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        # Pages name MathJax on the web; only the test's own server may be reached.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[rules, "--no-proxy-server"])
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(PATIENCE)
        yield page
        browser.close()


@pytest.fixture
def jupyter(page, tmp_path):
    """Starts JupyterLab in a folder, logs the page in, and returns the address."""

    def start(folder):
        runtime = tmp_path / "runtime"
        options = [
            *[
                "--no-browser",
                "--allow-root",
                "--ip=127.0.0.1",
                "--port=0",
                f"--IdentityProvider.token={TOKEN}",
            ],
            *["--LabApp.news_url=None", "--LabApp.extension_manager=readonly", "--expose-app-in-browser"],
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ]
        log = stack.enter_context((tmp_path / "jupyter.log").open("w"))
        environment = os.environ | {"JUPYTER_RUNTIME_DIR": str(runtime)}
        server = subprocess.Popen([BIN / "jupyter-lab", *options], cwd=folder, env=environment, stderr=log)
        stack.enter_context(server)
        stack.callback(server.terminate)
        while not list(runtime.glob("jpserver-*-open.html")):
            assert server.poll() is None, (tmp_path / "jupyter.log").read_text()
            time.sleep(0.1)
        address = json.loads(next(runtime.glob("jpserver-*.json")).read_text())["url"]
        page.goto(f"{address}api/status?token={TOKEN}")
        return address

    with ExitStack() as stack:
        yield start
