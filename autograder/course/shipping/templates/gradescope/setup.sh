#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
cd "$(dirname "$0")"
umask 022

# Students' code runs as user 65534, who must be able to import from this Python.
suitable() {
    "$1" 2>/dev/null <<'PYTHON'
import subprocess, sys
assert sys.version_info >= (3, 11, 0, "final")
subprocess.run([sys.executable, "-Ic", "import ensurepip"], user=65534, group=65534, cwd="/", check=True)
PYTHON
}

python=
for candidate in python3 python3.13 python3.12 python3.11; do
    if suitable "$candidate"; then python=$candidate && break; fi
done
if [[ -z $python ]]; then
    # Ubuntu 22.04 has Python 3.10, and of 3.11 only a release candidate.
    export DEBIAN_FRONTEND=noninteractive
    apt-get update
    apt-get install --yes software-properties-common gnupg
    add-apt-repository --yes ppa:deadsnakes/ppa
    apt-get install --yes python3.12 python3.12-venv
    python=python3.12
fi

"$python" -m venv ../venv
../venv/bin/python -m pip install --no-cache-dir --requirement requirements.txt
if ! ../venv/bin/python -c 'import pyseccomp' 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes libseccomp2
fi
../venv/bin/python -m compileall -q autograder
