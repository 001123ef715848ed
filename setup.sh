#!/usr/bin/env bash
# Installs into .venv. It needs only Python, no root, and may be run again.
set -euo pipefail
cd "$(dirname "$0")"

mode=${1:-install}
case $mode in
    install | demo) target=. ;;
    test) target=".[test]" ;;
    *)
        cat >&2 <<'USAGE'
usage: ./setup.sh                 install into .venv (PYTHON=... chooses the interpreter)
       ./setup.sh demo [DIR]      install, then grade an example class
       ./setup.sh test [ARGS...]  install, then run the quick tests (--slow: all); ARGS go to pytest
USAGE
        exit 2
        ;;
esac

fail() {
    echo "setup.sh: $1" >&2
    exit 1
}

new_enough() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

find_python() {
    local candidates=(python3 python3.13 python3.12 python3.11 python3.14 python)
    [[ -z ${PYTHON:-} ]] || candidates=("$PYTHON")
    for python in "${candidates[@]}"; do
        if new_enough "$python"; then return; fi
    done
    fail "found no Python 3.11 or later (tried ${candidates[*]}). Install one, or name it: PYTHON=/path/to/python ./setup.sh"
}

if ! new_enough .venv/bin/python || [[ ! -e .venv/bin/pip ]]; then
    find_python
    "$python" -m venv --clear .venv ||
        fail "$python cannot make a virtual environment. On Debian and Ubuntu, install python3-venv"
fi

# pip takes seconds to find that it has nothing to do. The folder counts, since the install points into it.
wanted="$(cat pyproject.toml constraints.txt | cksum) $(pwd -P)"
if ! grep -qsxF -e "$wanted $target" -e "$wanted .[test]" .venv/installed; then
    echo "Installing into .venv, which takes a minute or two the first time..."
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable "$target"
    echo "$wanted $target" >.venv/installed
fi

export PATH="$PWD/.venv/bin:$PATH"
case $mode in
    demo) autograder demo "${@:2}" ;;
    test) exec python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile "${@:2}" ;;
esac
printf '\nTo use autograder, nbgrader and jupyter in this shell:  source %q\n' "$PWD/.venv/bin/activate"
