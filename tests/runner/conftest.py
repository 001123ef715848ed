import subprocess

import pytest


@pytest.fixture
def launching(monkeypatch):
    """Call it with code to run in each new interpreter before ours. It returns their list."""

    def prepare(code):
        started, popen = [], subprocess.Popen

        def launch(command, **options):
            if "-sP" in command:
                command[3] = f"{code}\n{command[3]}"
                started.append(popen(command, **options))
                return started[-1]
            return popen(command, **options)

        monkeypatch.setattr(subprocess, "Popen", launch)
        return started

    return prepare
