"""The staff pages of a large class, in Chromium: how long the next answer takes to show.

python -m benchmarks.marking [--students N]
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.classroom import right_class
from benchmarks.commands import BIN, HEADER, row, run
from benchmarks.courses import KitCourse

SHOWN = "#desk[data-shown]:not([data-shown=''])"
# Presses a key, and waits until another answer has been drawn.
TIMED_KEY = """key => new Promise(resolve => {
    const desk = document.getElementById("desk"), before = desk.dataset.shown, start = performance.now();
    const look = () => desk.dataset.shown && desk.dataset.shown !== before
        ? setTimeout(() => resolve(performance.now() - start)) : requestAnimationFrame(look);
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    requestAnimationFrame(look);
})"""


@contextmanager
def serving(course: Path) -> Iterator[str]:
    runtime = course.parent / "runtime"
    environment = os.environ | {"JUPYTER_RUNTIME_DIR": str(runtime), "JUPYTER_TOKEN": "benchmark"}
    command = [str(BIN / "autograder"), "mark", "--no-browser", "--port=0"]
    with subprocess.Popen(command, cwd=course, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not list(runtime.glob("jpserver-*-open.html")):
                time.sleep(0.1)
            yield json.loads(next(runtime.glob("jpserver-*.json")).read_text())["url"]
        finally:
            server.terminate()


def measure(page: Page, address: str, count: int) -> None:
    for which, key in ("the first question", "indexing"), ("another", "kinks"):
        start = time.perf_counter()
        page.goto(f"{address}autograder/question?assignment=assignment1&key={key}&token=benchmark")
        page.wait_for_selector(SHOWN)
        row(f"Opening {which}, {count:,}", time.perf_counter() - start, page.inner_text("#place"))
    for pace, pause in ("an answer every 0.3 s", 300), ("as fast as keys go", 0):
        times = []
        for _ in range(min(100, count // 2 - 1)):
            page.keyboard.press("0")
            times.append(page.evaluate(TIMED_KEY, "Enter") / 1000)
            page.wait_for_timeout(pause)
        row(f"The next answer, {pace}", statistics.median(times), f"{max(times):.3f} s at worst")
    page.wait_for_selector("#saving:text-is('Saved')")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=2000)
    count = parser.parse_args().students
    print(HEADER)
    with tempfile.TemporaryDirectory() as folder:
        course = KitCourse(Path(folder))
        course.submit(right_class(count))
        course.autograde()
        with serving(course.root) as address, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page()
            page.set_default_timeout(600_000)
            measure(page, address, count)
            browser.close()
        for command in ("autograder", "similar"), ("nbgrader", "generate_feedback", "assignment1"):
            done = run(course.root, *command)
            row(f"`{' '.join(command[:2])}`, {count:,}", done.seconds, f"{done.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
