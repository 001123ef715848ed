import json
import shutil
import zipfile
from contextlib import chdir

import pytest
import tiny
from ordinary.homework import Homework, essay, plain, solution
from support import autograder, write

from autograder.course.layout import Course
from autograder.similar import Ranking, rank, ranking
from autograder.similar.code import code_passages
from autograder.similar.prose import prose_passages, sentences
from autograder.similar.work import Fragment, Handout

CODE = """\
bits = [int(digit) for digit in bin(abs(x))[2:]]
    total, place = 0, 2
    sign = -1 if x < 0 else 1
    while bits:
        total += bits.pop() * place  # lowest first
        place <<= 1
    return sign * max(total, 0.0, key=abs)"""
DISGUISED = """\
s = (-1 if x<0 else 1)
    # my own idea; really
    acc,w = (0,2)
    sum = [
        int(d)
        for d in bin(abs(x))[2:]
    ]
    while sum: acc += sum.pop() * \\
        w; w <<= 1
    return s*max(acc, 0., key=abs,)"""
ESSAY = (
    "Doubling moves every binary digit one place to the left. "
    "Nothing is lost on the way, because Python's integers grow as far as they need."
)
OTHERS = {
    "cy": ("return sum([x, x])", "Adding a number to itself gives twice as much."),
    "di": ("return round(x / 0.5)", "I divided by one half, which is the same."),
    "ed": ("return len(range(-x, x))", "A symmetric range has that many members in it."),
}


def work(body, text=None):
    return tiny.notebook({"double": body}, {"essay": text})


def ranked(root, name="assignment1"):
    with chdir(root):
        return rank(Course.here(name))


def of_code(sources, given=""):
    handout = Handout(frozenset([Fragment(given, True)]))
    return Ranking({student: [Fragment(source, True)] for student, source in sources.items()}, handout, {})


def fingerprints(passages):
    return {each for passage in passages for each in passage.fingerprints}


def strangers(count):
    return {f"x{number}": f"a = b.method{number}(c)" for number in range(count)}


@pytest.fixture
def course(term):
    for student, answers in OTHERS.items():
        term.put(student, work(*answers))
    return term


def test_a_disguise_changes_no_fingerprint_and_another_operator_does():
    assert fingerprints(code_passages(DISGUISED)) == fingerprints(code_passages(CODE))
    assert fingerprints(code_passages(CODE.replace("+=", "-="))) != fingerprints(code_passages(CODE))


def test_prose_is_the_same_in_markdown_and_in_html():
    markdown = "If x < 1 the *loss* stays\nsmall ![](data:image/png;base64,AAAA). So it's fine & we stop."
    page = '<p class="a">So it&#39;s fine &amp; we stop. IF x &lt; 1 the <em>loss</em> stays small.</p>'
    assert fingerprints(prose_passages(markdown)) == fingerprints(prose_passages(page)) != set()


def test_a_disguised_copy_is_the_only_pair_and_its_lines_are_marked(course):
    course.put("ann", work(CODE, "I walked over the bits one at a time."))
    course.put("bo", f"def double(x):\n    {DISGUISED}\nprint('\x1b[2J', double(3))", "mine.py")
    result = ranked(course.root)
    assert [pair.students for pair in result.pairs] == [("ann", "bo")]
    assert 0.5 < result.pairs[0].score < 1
    ann, bo = result.listings("ann", "bo")
    assert [line.text.strip() for line in ann if line.shared] == list(map(str.strip, CODE.split("\n")))
    assert [line.text for line in bo if not line.shared] == [
        "def double(x):",
        "    # my own idea; really",
        "print('\\x1b[2J', double(3))",
    ]
    assert result.listings("bo", "ann") == (bo, ann)


def test_a_copied_written_answer_counts_even_in_a_code_cell(course):
    course.put("ann", work(CODE, ESSAY))
    copy = work("return x * 2", f"Here is what I think of it. {ESSAY.upper()}")
    copy["cells"][-1]["cell_type"] = "code"
    course.put("bo", copy)
    result = ranked(course.root)
    assert [pair.students for pair in result.pairs] == [("ann", "bo")]
    assert " ".join(line.text for line in result.listings("ann", "bo")[1] if line.shared) == ESSAY.upper()


def test_starter_code_does_not_count():
    sources = {"ann": f"{CODE}\na = b.left(c)", "bo": f"{CODE}\na = b.right(c)", **strangers(8)}
    assert of_code(sources).pairs
    assert not of_code(sources, given=CODE).pairs


@pytest.mark.parametrize(
    ("holders", "size", "counts"),
    [(5, 30, True), (6, 30, False), (3, 5, False), (2, 2, True), (11, 100, False)],
)
def test_what_many_share_does_not_count(holders, size, counts):
    result = of_code({f"s{number}": CODE for number in range(holders)} | strangers(size - holders))
    assert bool(result.pairs) == counts
    assert any(line.shared for line in result.listings("s0", "s1")[0]) == counts


def test_a_common_mistake_makes_no_pair():
    sources = strangers(40)
    for student in list(sources)[:4]:
        sources[student] += "\ngradient += 0.5 * strength * weights"
    result = of_code(sources)
    assert not result.pairs
    assert not any(line.shared for line in result.listings("x0", "x1")[0])


def test_a_group_does_not_fill_the_list_and_rarer_work_ranks_higher():
    sources = {f"s{number}": CODE for number in range(20)} | strangers(300)  # several blocks of rows
    sources |= dict.fromkeys(["y", "z"], CODE.replace("=", "= ~").replace("(", ".f("))
    pairs = of_code(sources).pairs
    assert pairs[0].students == ("y", "z")
    assert len(pairs) <= 1 + 20 * ranking.NEIGHBOURS
    assert len({student for pair in pairs for student in pair.students}) == 22


def test_the_command_says_who_was_left_out_and_runs_and_changes_nothing(course, tmp_path):
    trap = f"\nopen({str(course.root / 'ran')!r}, 'w')"
    course.put("ann", work(CODE + trap))
    with zipfile.ZipFile(course.put("bo", "", "all.zip"), "w") as archive:
        archive.writestr("work.ipynb", json.dumps(work(CODE + trap)))
    course.put("blank", work(None))
    for folder in "release", "submitted/blank":
        write(course.root / folder / "assignment1/test_practice.py", "results = practice.run(all=True)")
    course.put("cut", json.dumps(work(CODE))[:200])
    course.put("cut", "a = b.c(d)", "helper.py")
    course.put("long", "a = 1\n" * 100_000, "big.py")
    course.put("pdf", "%PDF", "\x1b[2J\nwork.pdf")
    (course.root / "autograded/gone/assignment1").mkdir(parents=True)

    def files():
        found = (file for file in course.root.rglob("*") if file.is_file() and file.suffix != ".pyc")
        return {file: file.read_bytes() for file in found}

    before = files()
    said = course.run("similar", "--json", tmp_path / "pairs.json")
    assert files() == before
    assert "Compared 5 of 10" in said and "  ann  bo\n" in said and "no proof" in said
    for line in (
        "blank: it adds nothing to the handout",
        "cut: work.ipynb is cut off",
        "gone: it is gone from submitted/",
        "long: it has more than 500,000 characters",
        "pdf: it holds no notebook or .py file, only: \\x1b[2J\\nwork.pdf",
    ):
        assert line in said
    result = ranked(course.root)
    assert json.loads((tmp_path / "pairs.json").read_text()) == {
        "format": 1,
        "pairs": [{"students": ["ann", "bo"], "score": result.pairs[0].score}],
        "left_out": result.left_out,
    }


def test_json_never_replaces_the_gradebook(course):
    assert "was not written" in course.run("similar", "--json", "gradebook.db", status=2)


def test_a_class_of_none_or_one(term):
    assert term.run("similar") == "Compared 0 of 0 submissions.\n"
    term.put("ann", work(CODE))
    assert term.run("similar") == "Compared 1 of 1 submissions.\n"


def test_an_ordinary_assignment_with_or_without_its_release(tmp_path):
    helper = "def helper(a):\n    return sorted({k: v for k, v in a.items() if v > 3}, reverse=True)[::2]"
    notebooks = {
        "p1": [plain(helper), solution("double", "def double(x):", CODE)],
        "p2": [essay("why", 1)],
    }
    homework = Homework.make(tmp_path, notebooks, {"source/ps1/tools.py": helper.replace("sorted", "dict")})
    for student in "ann", "bo":  # they have the instructor's solution, which was never handed out
        homework.submit(student, homework.work())
    for student, (body, _) in OTHERS.items():
        homework.submit(student, homework.work(double=f"def double(x):\n    {body}"))
    for student in "cy", "di":
        homework.submit(student, homework.work("p2", why=ESSAY), "p2.ipynb")
    homework.submit("blank", homework.work(solve=slice(0)))
    write(tmp_path / "submitted/blank/ps1/tools.py", (tmp_path / "source/ps1/tools.py").read_text())
    result = ranked(tmp_path, "ps1")
    assert {pair.students for pair in result.pairs} == {("ann", "bo"), ("cy", "di")}
    assert list(result.left_out) == ["blank"]
    shutil.rmtree(tmp_path / "release")
    assert ranked(tmp_path, "ps1").pairs == result.pairs
    assert "Compared 5 of 6" in autograder("similar", "--assignment", "ps1", cwd=tmp_path)


def test_a_pasted_pictures_markup_is_no_text():
    assert sentences("Look. ![image.png](attachment:image.png)") == ["Look."]
