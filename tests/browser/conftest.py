import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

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


@contextmanager
def serving(command, folder, logs):
    """Runs a Jupyter server on loopback, and gives its address."""
    runtime = Path(tempfile.mkdtemp(dir=logs))
    environment = os.environ | {"JUPYTER_RUNTIME_DIR": str(runtime), "JUPYTER_TOKEN": TOKEN}
    with (
        (runtime / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stderr=log) as server,
    ):
        try:
            while not list(runtime.glob("jpserver-*-open.html")):
                assert server.poll() is None, (runtime / "log").read_text()
                time.sleep(0.1)
            yield json.loads(next(runtime.glob("jpserver-*.json")).read_text())["url"]
        finally:
            server.terminate()


@pytest.fixture
def jupyter(page, tmp_path):
    """Starts JupyterLab in a folder, logs the page in, and returns the address."""
    command = [
        *[BIN / "jupyter-lab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"],
        *["--LabApp.news_url=None", "--LabApp.extension_manager=readonly", "--expose-app-in-browser"],
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]

    def start(folder):
        address = stack.enter_context(serving(command, folder, tmp_path))
        page.goto(f"{address}api/status?token={TOKEN}")
        return address

    with ExitStack() as stack:
        yield start


@pytest.fixture
def staff(tmp_path):
    """Runs `autograder mark` in a course, signs these pages in, and gives the staff pages' address."""

    @contextmanager
    def start(folder, *pages):
        with serving([BIN / "autograder", "mark", "--no-browser", "--port=0"], folder, tmp_path) as address:
            address = address.replace("localhost", "127.0.0.1")
            for page in pages:
                page.goto(f"{address}autograder/?token={TOKEN}")
            yield f"{address}autograder/"

    return start
