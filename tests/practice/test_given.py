"""What `autograder new` gives students in the notebook is theirs to use, without a warning."""

import json
import zipfile

from jupyter_client.manager import run_kernel
from support import autograder, code, write

SOLUTION = '''LIMIT = 2


class Empty(Exception):
    """Too few."""


def take(n: int):
    """Raises Empty above 100 times LIMIT."""
    if n > 100 * LIMIT:
        raise Empty
    return n + 1
'''


def test_a_given_class_or_constant_raises_no_warning_and_the_lesson_s_data_does(tmp_path):
    write(tmp_path / "solutions/work.py", SOLUTION)
    autograder("new", "work", cwd=tmp_path)
    notebook = json.loads((tmp_path / "work/work.ipynb").read_text())
    notebook["cells"].insert(2, code("rows = list(range(3))\ndef count():\n    return len(rows)"))
    write(tmp_path / "work/work.ipynb", notebook)
    autograder("release", "--assignment", "work", "--out", "out.zip", cwd=tmp_path)
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        archive.extractall(tmp_path / "student")
    (file,) = (tmp_path / "student").rglob("work.ipynb")
    notebook = json.loads(file.read_text())
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"][:-1]
    right, shown = SOLUTION[SOLUTION.index("def take") :], []

    def keep(message):
        if message["msg_type"] == "execute_result":
            shown.append(message["content"]["data"]["text/plain"])

    with run_kernel(cwd=str(file.parent)) as kernel:
        for answer in right, right.replace("100", "100 * count()"):
            cells[-2]["source"] = answer
            write(file, notebook)
            for cell in cells:
                kernel.execute_interactive("".join(cell["source"]), output_hook=keep, timeout=120)
    assert shown[0].startswith("passed") and "Warning" not in shown[0]
    assert "take needs `count` from a cell of the lesson" in shown[1]
