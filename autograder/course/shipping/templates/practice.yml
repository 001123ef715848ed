# The practice checks on the saved notebook. They award no points, and need no secret.
name: Practice @ASSIGNMENT@

on: [push, workflow_dispatch]

permissions:
  contents: read

jobs:
  practice:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install
        run: python -m pip install --quiet @PACKAGES@
      - name: Check
        run: python -m pytest --capture=no @ASSIGNMENT@
