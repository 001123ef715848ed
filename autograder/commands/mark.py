"""`autograder mark`: start a Jupyter server in the course, and open the staff pages."""

import argparse
import os
import sys
from pathlib import Path
from urllib.parse import urlencode

from autograder.errors import UsageError
from autograder.staff import PREFIX


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.add_argument("--assignment", metavar="NAME", help="open this assignment, and not the list of all")
    parser.add_argument("--port", type=int, help="by default, Jupyter's")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: argparse.Namespace) -> int:
    """Replace this process with a Jupyter server. On a JupyterHub, only print the pages' address."""
    if not Path("nbgrader_config.py").is_file():
        raise UsageError("this folder is not a course: go to one, or make one with `autograder init DIR`")
    page = f"{PREFIX}/" + (f"?{urlencode({'assignment': args.assignment})}" if args.assignment else "")
    if prefix := os.environ.get("JUPYTERHUB_SERVICE_PREFIX"):
        print(f"Your server has the pages already. Open {prefix}{page} on this hub.")
        return 0
    options = [
        f"--ServerApp.default_url=/{page}",
        f"--ServerApp.open_browser={not args.no_browser}",
        "--ServerApp.jpserver_extensions=autograder.staff=True",
        "--allow-root",
    ]
    if args.port is not None:
        options.append(f"--port={args.port}")
    os.execv(sys.executable, [sys.executable, "-m", "jupyter_server", *options])
