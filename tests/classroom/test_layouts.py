"""Each layout of submissions gives exactly the students who wrote them, or an error that asks."""

import functools
import itertools
import random
import re
import zipfile
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import nbformat
import pytest

from lesson_files import NOTEBOOKS
from nbsim import NbsimError
from nbsim.classroom import submissions
from nbsim.classroom.submissions.lessons import Lesson
from support.synthetic_class import LESSON_NAME, SLIDER_ID, make_notebook

SEED_COUNT = 4
OTHER_LESSON_NAME = "04_orbits"
FILE_NAME = f"{LESSON_NAME}.ipynb"
FIRST_NAMES = ["Ann", "Łucja", "Mary-Ann", "José Luis", "明", "Al"]
LAST_NAMES = ["Lee", "O'Neil", "de la Cruz", "Ng", "Müller"]


@functools.cache
def load_lessons():
    paths = (NOTEBOOKS / "solutions" / f"{name}.ipynb" for name in (LESSON_NAME, OTHER_LESSON_NAME))
    return [Lesson(path, is_custom=False) for path in paths]


@functools.cache
def make_content(lesson_name=LESSON_NAME, is_latest=True):
    """The latest attempt has fewer answers, so that only its name can make it count."""
    if lesson_name == LESSON_NAME:
        return nbformat.writes(make_notebook({SLIDER_ID: "..."} if is_latest else {}))
    text = (NOTEBOOKS / f"{lesson_name}.ipynb").read_text(encoding="utf-8")
    return text.replace("...  # your code here", "pass")


@pytest.fixture(autouse=True)
def use_two_lessons_and_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(submissions, "load_lessons", lambda *_: load_lessons())


def collect_files(contents, layout=None):
    """Write `contents` by path, and collect them. A path through "NAME.zip/" is in that archive."""
    for name, content in contents.items():
        archive_name, separator, entry_name = name.partition(".zip/")
        path = Path("in", archive_name + separator.rstrip("/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        if separator:
            with zipfile.ZipFile(path, "a") as archive:
                archive.writestr(zipfile.ZipInfo(entry_name, (2026, 12, 1, 9, 0, 0)), content)
        else:
            path.write_text(content, encoding="utf-8")
    return submissions.collect_submissions(Path("in").resolve(), layout=layout)


def collect_paths(paths, layout=None):
    """Return the submissions in `paths`. LESSON is the lesson's name, and .ipynb is implied."""
    names = [path.replace("LESSON", LESSON_NAME) for path in paths]
    contents = {
        name if "." in name[-5:] else f"{name}.ipynb": "text"
        if "." in name[-5:]
        else make_content()
        for name in names
    }
    collection = collect_files(contents, layout)
    assert all(excluded.is_superseded for excluded in collection.excluded_files)
    (selected,) = collection.submissions.values()
    return selected


@dataclass
class Student:
    name: str
    id: int
    username: str


@dataclass
class Upload:
    student: Student
    lesson_index: int
    attempt: int  # from 1
    time: datetime
    id: int
    is_late: bool
    has_comment: bool
    file_name: str


def generate_students(rng, has_ids):
    """Return students and groups. Two are namesakes, if the layout has ids that separate them."""
    names = [" ".join(pair) for pair in itertools.product(FIRST_NAMES, LAST_NAMES)]
    names = [*rng.sample(names, rng.randint(3, 6)), "Bench 3", "Bench 31"]
    names += [names[0]] * has_ids
    ids = rng.sample(range(100, 99_999), len(names))
    usernames = (rng.choice(["s{}", "a{}_lee", "k.{}"]).format(number) for number in ids)
    return list(map(Student, names, ids, usernames))


# Each yields the path of the upload's notebook, and then (path, content) for any other file.


def name_moodle_files(upload, is_flat=False):
    participant_id = upload.student.id + 100_000 * upload.lesson_index
    prefix = f"{upload.student.name}_{participant_id}_assignsubmission_"
    separator = "_" if is_flat else "/"
    yield f"{prefix}file{separator}{upload.file_name} ({upload.attempt}).ipynb"
    yield f"{prefix}onlinetext{separator}onlinetext.html", "<p>Sorry</p>"


def name_canvas_files(upload):
    name = re.sub(r"\W", "", upload.student.name.lower())
    prefix = f"{name}{'_LATE' * upload.is_late}_{upload.student.id}"
    yield f"{prefix}_{upload.id}_{upload.file_name}.ipynb"
    yield f"{prefix}_{upload.id + 1}_orbit.gif", "GIF89a"


def name_blackboard_files(upload):
    student, title = upload.student, f"HW_{upload.lesson_index} Orbits"
    prefix = f"{title}_{student.username}_attempt_{upload.time:%Y-%m-%d-%H-%M-%S}"
    yield f"{prefix}_{upload.file_name}.ipynb"
    yield f"{prefix}.txt", f"Name: {student.name} ({student.username})\r\nAssignment: {title}"


def name_brightspace_files(upload, separator="/"):
    time = upload.time
    date = f"{time:%b} {time.day}, {time.year} {time.hour % 12 or 12}{time:%M %p}"
    prefix = f"{upload.student.id}-{7000 + upload.lesson_index} - {upload.student.name} - {date}"
    yield f"{prefix}{separator}{upload.file_name}.ipynb"
    yield "index.html", "<p>Comments</p>"


def name_teams_files(upload):
    directory = f"{upload.student.name}/Homework {upload.lesson_index}"
    yield f"Submitted files/{directory}/Version {upload.attempt + 8}/{upload.file_name}.ipynb"
    yield f"Working files/{directory}/draft.ipynb", make_content()


def name_directory_files(upload):
    directory = f"{'late/' * upload.is_late}{upload.student.name}/{upload.lesson_index}"
    lesson_name = [LESSON_NAME, OTHER_LESSON_NAME][upload.lesson_index]
    yield f"{directory}/{lesson_name} v{upload.attempt}.ipynb"
    yield f"{directory}/comment.txt", "Sorry"


def name_plain_files(upload):
    prefix = f"{'Late work/' * upload.is_late}{upload.student.name} - "
    suffix = ["", " - Copy", [" (2)", " v2", "-Copy2", " copy 2"][upload.id % 4]][
        upload.attempt - 1
    ]
    yield f"{prefix}{[LESSON_NAME, OTHER_LESSON_NAME][upload.lesson_index]}{suffix}.ipynb"
    yield f"{prefix}comment.txt", "Sorry"


# The function that names the files, and whether the names have ids.
LAYOUTS = {
    "moodle": (name_moodle_files, True),
    "moodle-flat": (functools.partial(name_moodle_files, is_flat=True), True),
    "canvas": (name_canvas_files, True),
    "blackboard": (name_blackboard_files, True),
    "brightspace": (name_brightspace_files, True),
    "brightspace-flat": (functools.partial(name_brightspace_files, separator=" - "), True),
    "teams": (name_teams_files, False),
    "directories": (name_directory_files, False),
    "names": (name_plain_files, False),
}


def generate_class(layout, rng):
    """Return the files' contents, and each lesson's students by the path that must count."""
    name_files, has_ids = LAYOUTS[layout]
    is_platform = layout not in ("directories", "names")
    students, contents, expected = generate_students(rng, has_ids), {}, {}
    upload_ids = itertools.count(99_900, 7)
    for lesson_index, lesson_name in enumerate([LESSON_NAME, OTHER_LESSON_NAME]):
        expected[lesson_name] = {}
        for student in rng.sample(students, len(students) - lesson_index):
            time, attempt_count = datetime(2026, 12, 31, 9), rng.randint(1, 3)
            has_late_attempt = rng.random() < 0.3
            for attempt in range(1, attempt_count + 1):
                time += timedelta(minutes=rng.choice([1, 20, 200, 45_000]) * rng.randint(1, 5))
                is_latest = attempt == attempt_count
                upload = Upload(
                    student,
                    lesson_index,
                    attempt,
                    time,
                    next(upload_ids),
                    is_late=is_latest and has_late_attempt,
                    has_comment=layout == "blackboard" or rng.random() < 0.5,
                    file_name=rng.choice([lesson_name, "work", "hw_2027_20270104_final"]),
                )
                # A platform's late work is a second download.
                archive = (
                    f"{lesson_index}{'b' * upload.is_late}.zip/" if is_platform else "all.zip/"
                )
                path, (other_path, other_content) = name_files(upload)
                contents[archive + path] = make_content(lesson_name, is_latest)
                if upload.has_comment:
                    contents[archive + other_path] = other_content
            expected[lesson_name][(archive + path).replace(".zip/", "/")] = student
    return contents, expected


@pytest.mark.parametrize("seed", range(SEED_COUNT))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_generated_class_gives_exactly_its_students(layout, seed):
    contents, expected = generate_class(layout, random.Random(f"{layout}{seed}"))
    collection = collect_files(contents, layout.removesuffix("-flat") if seed % 4 == 3 else None)
    assert [file.reason for file in collection.excluded_files if not file.is_superseded] == []
    assert len(collection.submissions) == 2
    names_by_id = {}
    for lesson, selected in collection.submissions.items():
        students = expected[lesson.name]
        assert sorted(str(item.file.path) for item in selected) == sorted(students)
        assert len({item.name for item in selected}) == len(students)
        for item in selected:
            student = students[str(item.file.path)]
            is_canvas = layout == "canvas"
            name = re.sub(r"\W", "", student.name.lower()) if is_canvas else student.name
            has_namesake = [other.name for other in expected[LESSON_NAME].values()].count(
                student.name
            ) > 1
            assert item.name.startswith(name) if has_namesake else item.name == name
            if not layout.startswith("moodle"):  # its ids differ between assignments
                assert names_by_id.setdefault(student.id, item.student) == item.student


MOODLE_FILE = "Student One_5101_assignsubmission_file/LESSON"
BLACKBOARD_FILES = [
    "Orbits_s01_attempt_2026-11-02-09-10-00_LESSON",
    "Orbits_s01_attempt_2026-11-04-17-30-00_LESSON",
    "Orbits_s02_attempt_2026-11-03-12-00-00_LESSON",
]


@pytest.mark.parametrize(
    ("paths", "expected_keys"),
    [
        (BLACKBOARD_FILES, "s01|s02"),
        (
            ["bench3_5101_770001_LESSON", "bench3_5101_770002_a.gif", "bench4_5107_770003_LESSON"],
            "bench3_5101|bench4_5107",
        ),
        (["anon_Ab3dE_770001_LESSON", "LATE_anon_x9YzQ_770002_hw"], "anon_Ab3dE|anon_x9YzQ"),
        (["sone_LATE_340_20877_hw"], "sone_340"),
        ([MOODLE_FILE, "Student One_5101_assignsubmission_onlinetext/a.html"], "Student One_5101"),
        (["s1_7_assignsubmission_file_/hw", "Group_assignsubmission_file_hw"], "Group|s1_7"),
        (["s1_7_assignsubmission_file_hw", "s1_7_assignsubmission_file_hw v2"], "s1_7"),
        (
            ["physics_2027_20270104_s01", "physics_2027_20270104_s02"],
            "physics_2027_20270104_s01|physics_2027_20270104_s02",
        ),
        (["s1/hw_2027_20270104_final", "s2/hw_2027_20270104_final"], "s1|s2"),
        (["s1/hw_2027_20270104_final", "s2/LESSON"], "s1|s2"),
        (["physics_2027_104523_all/s1/LESSON", "physics_2027_104523_all/s2/LESSON"], "s1|s2"),
        (["s1 - LESSON", "s1 - LESSON v2", "s1 - LESSON - Copy", "LESSON_s2"], "s1|s2"),
        (["Class/s10_LESSON-1", "Class/s9 03 Initial Velocity"], "s9|s10"),
        (["LESSON_bench-1", "LESSON_bench-2", "s-1", "s-2"], "bench-1|bench-2|s-1|s-2"),
        (["class.zip/s1 - LESSON", "class.zip/s2 - LESSON", "s3 - LESSON"], "s1|s2|s3"),
        (["class.zip/a/s1/LESSON", "class.zip/a/s2/hw", "s3"], "s1|s2|s3"),
        (["class.zip/s1", "class.zip/s2", "late/s3/hw"], "s1|s2|s3"),
        (["s1 - LESSON", "late/s4 - LESSON", "late/s5 - LESSON"], "s1|s4|s5"),
        (["s1/hw", "late/s4 - LESSON", "late/s5/hw", "Late/s1/hw"], "s1|s4|s5"),
        (["s1 - LESSON", "s2 - LESSON", "resubmitted/s2 - LESSON"], "s1|s2"),
        (["s1", "s2.zip/hw", "s3/LESSON", "s3/mine"], "s1|s2|s3"),
        (["s1/Physics - LESSON", "s2/Physics - LESSON", "s3 - LESSON"], "s1|s2|s3"),
        (["s1/Version 1/LESSON", "s2/Version 1/LESSON"], "s1|s2"),
        (["all/s1/LESSON"], "s1"),
        (
            [f"class.zip/{MOODLE_FILE}", "student one - LESSON", "s9/hw"],
            "s9|Student One_5101",
        ),
    ],
)
def test_unambiguous_paths_need_no_layout(paths, expected_keys):
    assert [item.student for item in collect_paths(paths)] == expected_keys.split("|")


@pytest.mark.parametrize(
    ("paths", "count_by_layout"),
    [
        (["s01 homework", "s01 homework (1)"], {"names": 1, "files": 2}),
        (["a/Copy of LESSON", "a/Copy of LESSON (1)"], {"names": 1, "files": 2}),
        (["s1 - LESSON", "s1 - LESSON final", "s2 - LESSON"], {"names": 2, "files": 3}),
        (["sone_340_20849_hw", "sone_LATE_340_20877_Untitled"], {"canvas": 1, "names": 2}),
        (["s1/LESSON", "s2/LESSON", "x/a/LESSON", "x/b/LESSON"], {"directories": 3, "names": 4}),
        (["10A/s1", "10A/s2", "10B/s3", "10B/s4"], {"directories": 2, "names": 4}),
    ],
)
def test_ambiguous_paths_raise_and_each_suggested_layout_resolves_them(paths, count_by_layout):
    with pytest.raises(NbsimError, match="two students") as error:
        collect_paths(paths)
    assert set(re.findall(r"--layout (\w+)", str(error.value))) == set(count_by_layout)
    assert {name: len(collect_paths(paths, name)) for name in count_by_layout} == count_by_layout


@pytest.mark.parametrize(
    ("paths", "layout", "message"),
    [
        ([MOODLE_FILE, *BLACKBOARD_FILES], None, "named by blackboard.*separately"),
        (["s1"], "moodle", "No file in 'in' is named as --layout moodle"),
        (["s1"], "moddle", "moodle"),
        (
            [MOODLE_FILE, MOODLE_FILE.replace("5101", "5102"), "Student One - LESSON"],
            None,
            "by 'Student One_5101' or 'Student One_5102'",
        ),
        (
            ["1-7 - Ann - 3 mei 2026 1430/hw", "1-7 - Ann - 28 maart 2026 0905/hw"],
            None,
            "cannot be put in order",
        ),
    ],
)
def test_error_names_cause(paths, layout, message):
    with pytest.raises(NbsimError, match=message):
        collect_paths(paths, layout)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (
            BLACKBOARD_FILES[:2],
            [["Orbits_s01_attempt_2026-11-04-17-30-00", "Orbits_s01_attempt_2026-11-02-09-10-00"]],
        ),
        (["1-7 - Ann - Sep 4, 2026 926 PM/hw"], [["1-7 - Ann - Sep 4, 2026 926 PM"]]),
        (["bench3_5101_770001_LESSON (1)"], [["bench3_5101_770001"]]),
        (["s1 - LESSON v2", "s2 - LESSON (1)", "s3/hw"], [["s1 v2"], [], []]),
        (["s1 - LESSON", "late/s2 - LESSON"], [[], ["late"]]),
        (["LESSON_bench-1", "LESSON_bench-2"], [[], []]),  # they shared one key
    ],
)
def test_former_keys_are_those_of_released_gradebooks(paths, expected):
    assert [item.former_keys for item in collect_paths(paths)] == expected
