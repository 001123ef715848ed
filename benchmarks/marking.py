"""The staff pages of a large class, in Chromium: how long the next answer takes to show.

python -m benchmarks.marking [--students N]
"""

from __future__ import annotations

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.throughput import BIN, Bench, autograde, row, run

PHRASE = "A central difference"  # in the model answer to `kinks`
SHOWN = "#desk[data-shown]:not([data-shown=''])"
# Presses a key, and waits until another answer has been drawn.
TIMED_KEY = """key => new Promise(resolve => {
    const desk = document.getElementById("desk"), before = desk.dataset.shown, start = performance.now();
    const look = () => desk.dataset.shown && desk.dataset.shown !== before
        ? setTimeout(() => resolve(performance.now() - start)) : requestAnimationFrame(look);
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    requestAnimationFrame(look);
})"""


def make_class(bench: Bench, count: int) -> None:
    """Graded notebooks, each with words of its own in one answer."""
    words = sorted({word for word in json.dumps(bench.lesson["cells"][0]).split() if word.isalpha()})
    for number, path in enumerate(bench.ours.submit(count)):
        file, own = bench.course / path, " ".join(random.Random(number).choices(words, k=12))
        file.write_text(file.read_text().replace(PHRASE, f"{own}. {PHRASE}"))
    autograde(bench.course, count)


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
        row(f"Opening {which}, {count:,}", time.perf_counter() - start, page.inner_text("#place"), "")
    for pace, pause in ("an answer every 0.3 s", 300), ("as fast as keys go", 0):
        times = []
        for _ in range(min(100, count // 2 - 1)):
            page.keyboard.press("0")
            times.append(page.evaluate(TIMED_KEY, "Enter") / 1000)
            page.wait_for_timeout(pause)
        row(f"The next answer, {pace}", statistics.median(times), f"{max(times):.3f} s at worst", "0.1 s")
    page.wait_for_selector("#saving:text-is('Saved')")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=2000)
    count = parser.parse_args().students
    print("| Work | Time | Comparison | Target |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), "numpy", count)
        make_class(bench, count)
        with serving(bench.course) as address, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page()
            page.set_default_timeout(600_000)
            measure(page, address, count)
            browser.close()
        for command in ("autograder", "similar"), ("nbgrader", "generate_feedback", "assignment1"):
            done = run(bench.course, *command)
            row(f"`{' '.join(command[:2])}`, {count:,}", done.seconds, f"{done.megabytes:.0f} MB", "")


if __name__ == "__main__":
    main()
