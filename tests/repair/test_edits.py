import ast

import pytest

from autograder.repair.edits import edits

AWKWARD = '''\
class Größe:
    @staticmethod
    def é(x: int = 2, *rest) -> "ü":
        """é"""
        é = "é"; y = -x ** 2  # two on a line
        if x: y += 1
        elif y:
\x0c
            y = max(y +
                    1, *rest)
            y -= sum(each for each in rest)
        else:
            y, z = (x)[1:, ::2], (y,
                x)
        for i in (1, 2), (3, 4):
            y = f"{y + 1}"
            (y
             .z)[i] = lambda a: (b := a) if a else 1 .real
        y *= 2'''


@pytest.mark.parametrize("source", [AWKWARD, AWKWARD.replace("\n", "\r\n")], ids=["LF", "CRLF"])
def test_every_edit_parses_and_changes_the_text(source):
    for edit in edits(source):
        assert edit.apply(source) != source
        ast.parse(edit.apply(source))


@pytest.mark.parametrize(
    ("wrong", "right", "line"),
    [
        ("t = x", "t += x", 4),
        ("t += x * x", "t += x", 4),
        ("t += x", "t += np.sqrt(x)", 4),
        ("t += x", "t += x / n", 4),
        ("t += (x + 1) * 3", "t += (x - 1) * 3", 4),
        ("t += xs[:n].max()", "t += xs[: n + 1].max()", 4),
        ("t += x.sum(axis=0)", "t += x.sum(axis=1)", 4),
        ("t += n", "t += x", 4),
        ("t += x\n        t /= n", "t += x\n    t /= n", 5),
        ("t += x\n    t /= n", "t += x\n        t /= n", 5),
        ("t += x\n        x = 2", "x = 2\n        t += x", 4),
    ],
)
def test_a_common_slip_has_an_edit_that_undoes_it(wrong, right, line):
    frame = "def f(xs, n):\n    t = 0\n    for x in xs:\n        {}\n    return t\n"
    source, goal = frame.format(wrong), ast.dump(ast.parse(frame.format(right)))
    assert (line,) in [
        edit.lines for edit in edits(source) if ast.dump(ast.parse(edit.apply(source))) == goal
    ]


def test_only_the_named_functions_are_edited_and_the_likeliest_come_first():
    source = "def f(x):\n    return x + 1\nclass A:\n    def g(self, x):\n        return x - 1\n"
    found = edits(source, ["A.g"])
    assert {(edit.function, edit.lines) for edit in found} == {("A.g", (5,))}
    assert found[0].apply(source).endswith("return x + 1\n")
