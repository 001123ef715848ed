# The official grade of one student's repository. This repository holds the solutions: keep it private.
#
# Under Settings > Secrets and variables > Actions, set
#   the variable KIT: where pip finds the autograder, as git+https://... or a wheel in this repository
#   the secret SUBMISSIONS_TOKEN: a token that can only read the students' repositories
name: Grade

on:
  workflow_dispatch:
    inputs:
      repository:
        description: The student's repository, as owner/name
        required: true
      ref:
        description: A commit, tag or branch (empty for the default branch)
      assignment:
        description: The assignment's folder
        default: assignment1

permissions:
  contents: read

jobs:
  grade:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          path: course
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install
        working-directory: course
        env:
          KIT: ${{ vars.KIT }}
        run: python -m pip install --quiet "${KIT:?set this repository variable to where pip finds the autograder}"
      - uses: actions/checkout@v6
        with:
          repository: ${{ inputs.repository }}
          ref: ${{ inputs.ref }}
          token: ${{ secrets.SUBMISSIONS_TOKEN }}
          path: submission
          persist-credentials: false
      - name: Grade
        env:
          ASSIGNMENT: ${{ inputs.assignment }}
        run: >-
          autograder grade submission --course course --assignment "$ASSIGNMENT"
          --json results/grade.json --junit results/grade.xml
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: results
          path: results
