import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lms.examples import link, tree, zipped

from autograder.errors import Unreadable
from autograder.lms import canvas, download, moodle
from autograder.lms.download import open_download, unpack
from autograder.lms.records import Label

pytestmark = pytest.mark.filterwarnings("ignore:Duplicate name")
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"


def read(folder, data):
    """The files of the download's only student, and all that was said about them."""
    (folder / "in.zip").write_bytes(data)
    with open_download(folder / "in.zip") as found:
        (uploads,) = found.students
        _, notes = unpack(found.archive, uploads, folder / "out")
    return tree(folder / "out"), "\n".join(found.unplaced + found.disputed + notes)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("examplezoë_11_52_svm.ipynb", Label("11", "examplezoë", "svm.ipynb", upload=52)),
        (
            "de_la_例_LATE_11_52_svm-2.ipynb",
            Label("11", "de_la_例", "svm.ipynb", True, 52, full_path="svm-2.ipynb"),
        ),
        (
            f"a_11_52_svm-{UUID}.ipynb",
            Label("11", "a", "svm.ipynb", upload=52, full_path=f"svm-{UUID}.ipynb"),
        ),
        ("team_1_503_9005_svm.py", Label("503", "team_1", "svm.py", upload=9005)),
        ("lab_2_team_1_LATE_503_9005_svm.py", Label("503", "lab_2_team_1", "svm.py", True, 9005)),
        ("team_1_503_text.html", Label("503", "team_1", "text.html")),
        ("7_503_9005_svm.py", Label("503", "7", "svm.py", upload=9005)),
        (
            "de_la_lee501_question_77_9001_a.py",
            Label("501", "de_la_lee", "a.py", upload=9001, full_path="question-77/a.py"),
        ),
        ("_501_question_77_9001_a.py", Label("501", "_", "a.py", upload=9001, full_path="question-77/a.py")),
        ("a_501_9001_hw1_question_2_3_a.py", Label("501", "a", "hw1_question_2_3_a.py", upload=9001)),
        ("a_111_52_231_7_LATE_3_4_x-2027.py", Label("111", "a", "231_7_LATE_3_4_x-2027.py", upload=52)),
        ("_11_52_svm.ipynb", Label("11", "", "svm.ipynb", upload=52)),
        ("a_LATE_11_text.html", Label("11", "a", "text.html", late=True)),
        ("LATE_anon_aB3xZ_52_svm.ipynb", Label("aB3xZ", "anon", "svm.ipynb", True, 52, anonymous=True)),
        ("submissions/a_11_52_svm.ipynb", Label("11", "a", "svm.ipynb", upload=52)),
        ("A B_7_assignsubmission_file/cs_231_1_svm.ipynb", None),
        ("A B_7_assignsubmission_file_cs_231_1_svm.ipynb", None),
        ("svm.ipynb", None),
    ],
)
def test_canvas_names(name, label):
    assert next(iter(canvas.read_labels(tuple(name.split("/")))), None) == label


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("Zoë 例_7_assignsubmission_file/svm.ipynb", "svm.ipynb"),
        ("Zoë 例_7_assignsubmission_file_/work/svm-1.ipynb", "work/svm-1.ipynb"),
        ("Zoë 例_7_assignsubmission_file_my_svm.ipynb", "my_svm.ipynb"),
        ("Course/Zoë 例_7_assignsubmission_onlinetext/onlinetext.html", "onlinetext.html"),
        ("Zoë 例_7_assignsubmission_file_B_8_assignsubmission_file_x", "B_8_assignsubmission_file_x"),
    ],
)
def test_moodle_names(name, path):
    assert moodle.read_labels(tuple(name.split("/"))) == [Label("7", "Zoë 例", path)]


def test_the_last_resubmission_counts_and_the_other_is_set_aside(tmp_path):
    members = {"a_1_10_svm-1.ipynb": "new", "a_1_9_svm.ipynb": "old", "a_1_8_util.py": "util"}
    files, said = read(tmp_path, zipped(members))
    assert files == {"svm.ipynb": b"new", ".superseded/svm.ipynb": b"old", "util.py": b"util"}
    assert "a_1_9_svm.ipynb is set aside" in said


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (["part-1.py", "part-2.py"], {"part-1.py", "part-2.py"}),
        (["part.py", "part-1.py"], {"part.py", "part-1.py"}),
        (["part-1-1.ipynb", "part-2-1.ipynb"], {"part-1-1.ipynb", "part-2-1.ipynb"}),
        (["svm-1.ipynb", "utils-3.py"], {"svm.ipynb", "utils.py"}),
    ],
)
def test_a_suffix_stays_only_where_it_tells_files_apart(tmp_path, names, kept):
    files, said = read(tmp_path, zipped({f"a_1_{n}_{name}": "" for n, name in enumerate(names, 1)}))
    assert (set(files), said) == (kept, "")


def test_a_quizs_questions_keep_their_own_files(tmp_path):
    files, _ = read(tmp_path, zipped({"a5_question_7_1_svm.ipynb": "1", "a5_question_8_2_svm-1.ipynb": "2"}))
    assert files == {"question-7/svm.ipynb": b"1", "question-8/svm-1.ipynb": b"2"}


def test_the_other_uploads_show_how_to_read_three_numbers(tmp_path):
    names = [
        "ann_11_9001_svm.py",
        "bo_12_9002_20271234_svm.py",
        "cs_231_13_9003_svm.py",
        "ann_11_8990_9001_x.py",
    ]
    (tmp_path / "in.zip").write_bytes(zipped(dict.fromkeys(names, "")))
    with open_download(tmp_path / "in.zip") as found:
        assert [[(label.id, label.path) for label, _ in uploads] for uploads in found.students] == [
            [("11", "svm.py"), ("11", "9001_x.py")],
            [("12", "20271234_svm.py")],
            [("13", "svm.py")],
        ]


def test_a_name_cannot_claim_another_students_id(tmp_path):
    members = {"a_1_9_svm.ipynb": "hers", "b_1_10_svm.ipynb": "his", "c_3_11_svm.ipynb": "third"}
    files, said = read(tmp_path, zipped(members))
    assert files == {"svm.ipynb": b"third"}
    assert said.count("two names have the id 1") == 2


@pytest.mark.parametrize(
    "member",
    [
        "A_1_assignsubmission_file/../../x.py",
        "A_1_assignsubmission_file\\..\\..\\x.py",
        "/A_1_assignsubmission_file/x.py",
        "C:\\A_1_assignsubmission_file\\x.py",
        "A_1_assignsubmission_file/" + "a/" * 30 + "x.py",
        link("A_1_assignsubmission_file/x.py"),
    ],
)
def test_members_that_lead_outside_are_listed_and_not_written(tmp_path, member):
    files, said = read(tmp_path, zipped({member: "/", "A_1_assignsubmission_file/svm.ipynb": "ok"}))
    assert files == {"svm.ipynb": b"ok"}
    assert "x.py: it" in said
    assert set(tree(tmp_path)) == {"in.zip", "out/svm.ipynb"}


def test_uploads_cannot_pass_for_the_graders_records(tmp_path):
    files, _ = read(
        tmp_path, zipped({"a_1_2_Collected.JSON": "", "a_1_3_timestamp-1.txt": "", "a_1_4_result.json.": ""})
    )
    assert set(files) == {"uploaded-Collected.JSON", "uploaded-timestamp.txt", "uploaded-result.json"}


def test_clashing_names_lose_nothing(tmp_path):
    names = ["a", "a/b", "c/d", "c", "e?", "e*", "例" * 100 + ".ipynb"]
    files, _ = read(tmp_path, zipped({f"A_1_assignsubmission_file/{name}": name for name in names}))
    assert sorted(data.decode() for data in files.values()) == sorted(names)
    assert any(name.endswith("例.ipynb") for name in files)


def test_a_students_zip_gives_up_only_what_grading_reads(tmp_path):
    names = ["a/svm.ipynb", "a/util.py", "a/data.bin", ".venv/x.py", "__MACOSX/a/._svm.ipynb", "../up.py"]
    own = zipped(dict.fromkeys((*names, link("link.py")), "text") | {"images.npz": bytes(17 << 20)})
    files, said = read(tmp_path, zipped({"a_1_2_work.zip": own}))
    assert set(files) == {"work.zip", *(f"work-unzipped/{name}" for name in names[:3])}
    assert "../up.py was left out" in said
    assert "link.py was left out" in said


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        (b"%PDF", "not a whole zip"),
        (zipped({"a.py": "x"}, zipfile.ZIP_BZIP2), "not compressed with Deflate"),
        (zipped({"a.py": "fine", "b.py": "right"}, 0).replace(b"right", b"wrong"), "b.py is damaged"),
        (zipped({"a.py": bytes(2 << 20)}), "limit of 1 MB"),
        (zipped({f"{n}.py": "" for n in range(9)}), "limit of 5 files"),
    ],
    ids=["pdf", "bzip2", "checksum", "bomb", "many"],
)
def test_a_bad_zip_of_a_students_is_kept_unopened(tmp_path, monkeypatch, own, cause):
    monkeypatch.setattr(download, "STUDENT_LIMITS", {"members": 5, "megabytes": 1})
    files, said = read(tmp_path, zipped({"a_1_2_work.zip": own}))
    assert files == {"work.zip": own}
    assert cause in said


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"a_1_2_x": bytes(2 << 20)}, "limit of 1 MB"),
        ({f"a_1_2_{n}": "" for n in range(6)}, "limit of 5 files"),
        ({f"{n}" + "x" * 60_000: "" for n in range(40)}, "index is too long"),
        ({"svm.ipynb": ""}, "no file in it is named as Canvas or Moodle"),
    ],
)
def test_a_download_past_the_limits_is_refused_unread(tmp_path, monkeypatch, members, cause):
    monkeypatch.setattr(download, "DOWNLOAD_LIMITS", {"members": 5, "megabytes": 1})
    with pytest.raises(Unreadable, match=cause):
        read(tmp_path, zipped(members))
    assert not (tmp_path / "out").exists()


def test_a_member_cannot_outgrow_its_stated_size(tmp_path):
    size = 5_000_000
    data = zipped({"a_1_2_x": bytes(size)}).replace(size.to_bytes(4, "little"), (10).to_bytes(4, "little"))
    with pytest.raises(Unreadable, match="damaged"):
        read(tmp_path, data)
    assert (tmp_path / "out/x").stat().st_size <= 10


def test_canvas_names_without_the_utf8_flag(tmp_path):
    files, _ = read(tmp_path, zipped({"a_1_2_XXX.py": "ok"}).replace(b"XXX", "例".encode()))
    assert files == {"例.py": b"ok"}


PIECES = st.sampled_from(
    ["..", "/", "\\", ".", " ", "a", "A", ".zip", "\n", "C:", "例" * 70, "timestamp.txt"]
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.lists(PIECES, min_size=1, max_size=5).map("".join), min_size=1, max_size=4),
    st.dictionaries(st.integers(0, 2000), st.integers(0, 255), max_size=3),
)
def test_any_zip_is_refused_or_unpacked_within_its_folder(tmp_path_factory, names, damage):
    folder = tmp_path_factory.mktemp("zip")
    own = zipped([(f"{name}.py", "") for name in names])
    data = bytearray(zipped([(f"A_1_assignsubmission_file_{name}", own) for name in names]))
    for place, byte in damage.items():
        data[-1 - place % len(data)] = byte
    (folder / "in.zip").write_bytes(data)
    with suppress(Unreadable), open_download(folder / "in.zip") as found:
        for uploads in found.students:
            unpack(found.archive, uploads, folder / "out")
    assert {path.name for path in folder.iterdir()} <= {"in.zip", "out"}
    assert not (folder / "out/timestamp.txt").exists()
