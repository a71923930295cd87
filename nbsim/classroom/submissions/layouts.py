"""Identify the student of each submitted file, from the layout of all the paths together.

docs/report.md lists the layouts, and the source of each platform's pattern.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import PurePosixPath
from typing import TypeVar

from nbsim.errors import NbsimError
from nbsim.validation import validate_choice

# Each matches the start of a path component. Of two that match the same one, the first counts.
_PLATFORM_PATTERNS = {
    # The id is per assignment. The default group has none.
    "moodle": r"(?P<name>[^/]+?)(?:_(?P<id>\d+))?_assignsubmission_",
    "blackboard": r"[^/_]*_(?P<name>[^/]+?)_attempt_(?P<attempt>\d{4}(?:-\d\d){5})",
    "brightspace": r"(?P<id>\d+)-\d+ - (?P<name>[^/]+?)(?: - [^/]+?)?? - "
    r"(?P<attempt>[^/-]*\d{4},? \d{3,4}(?:\s?[AaPp][Mm])?)",
    "teams": r"(?P<name>[^/]+)(?=/[^/]+/Vers\w+ (?P<attempt>\d+)/)",
    # The attempt is the id of the upload. Anonymous grading puts LATE first.
    "canvas": r"(?:LATE_)?(?P<name>[^/\sA-Z.-]+?)(?:_LATE)?_(?P<id>\d{3,}|(?<=anon_)\w{5})_"
    r"(?:(?P<attempt>\d{5,})_|(?:text|link)\.html)",
}
_LAYOUTS = [*_PLATFORM_PATTERNS, "directories", "names", "files"]
_BLACKBOARD_RECEIPT = re.compile(r"[^:\n]+: (?P<name>.+) \((?P<username>.+)\)")
_LATE_DIRECTORY = re.compile(r"late([ _-](work|submissions))?", re.IGNORECASE)
# What browsers, Jupyter, Windows, macOS and students append to the name of a second copy.
_COPY_SUFFIX = re.compile(r"(?: ?\(\d+\)|-Copy\d+| - Copy| copy(?: \d+)?|[ _-][vV]\d+)+$")
_COLAB_PREFIX = re.compile(r"^(Copy of )+")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_LessonNames = dict[PurePosixPath, str]  # by the path of each recognized notebook
_Readers = Mapping[PurePosixPath, Callable[[int], bytes]]  # each returns the start of a file
_Matches = dict[PurePosixPath, re.Match]
_Parts = dict[PurePosixPath, tuple[str, ...]]  # each path, from the component with its owner's name


@dataclass
class Owner:
    """The student or group that submitted a file."""

    key: str  # unique within a lesson
    name: str  # for display
    attempt: tuple[int, ...] = ()  # the sort key of the platform's attempt, if the path has one
    former_key: str = ""  # the key that earlier versions gave the file, in a gradebook
    platform_name: str = ""  # `name` as a platform's export has it; "" for a plain name


def identify_owners(
    readers: _Readers, lessons: _LessonNames, source_name: str, layout: str | None
) -> dict[PurePosixPath, Owner]:
    """Return the owner of each path. Raise `NbsimError` if that is ambiguous without `layout`.

    A file that nobody submitted, such as a platform's index page, has no owner.
    """
    matches = {
        platform: {
            path: match
            for path in readers
            if (match := re.search(rf"(?<![^/])(?P<entry>{pattern}[^/]*)", str(path)))
        }
        for platform, pattern in _PLATFORM_PATTERNS.items()
    }
    if layout and not matches.get(validate_choice("layout", layout, _LAYOUTS), True):
        raise NbsimError(f"No file in '{source_name}' is named as --layout {layout} expects.")
    platform = layout or _detect_platform(matches, lessons, source_name)
    owners = _parse_platform_names(platform, matches.get(platform, {}), readers, lessons)
    other_paths = [
        path
        for path in readers
        if path not in owners
        and (platform, path.name) != ("brightspace", "index.html")
        and not (platform == "teams" and "Working files" in path.parts)
    ]
    plain_layout = None if platform in matches else layout
    owners |= {
        path: _match_late_work(path, owner, owners, lessons)
        for path, owner in _parse_plain_names(other_paths, lessons, plain_layout).items()
    }
    _distinguish_namesakes(owners, lessons)
    return owners


def parse_copy_number(path: PurePosixPath) -> int:
    """Return the 2 of "name (2)", "name v2" or "name-2"; 1 for "name - Copy"; otherwise 0."""
    suffix = _COPY_SUFFIX.search(path.stem) or re.search(r"-\d$", path.stem)
    return int(["1", *re.findall(r"\d+", suffix[0])][-1]) if suffix else 0


def _group_values(pairs: Iterable[tuple[_Key, _Value]]) -> dict[_Key, set[_Value]]:
    groups = defaultdict(set)
    for key, value in pairs:
        groups[key].add(value)
    return groups


def _find_conflict(pairs: Iterable[tuple[object, str]]) -> list[str]:
    """Return two different values that have the same key, or an empty list."""
    groups = _group_values(pairs).values()
    return min((sorted(group)[:2] for group in groups if len(group) > 1), default=[])


def _detect_platform(matches: dict[str, _Matches], lessons: _LessonNames, source_name: str) -> str:
    """Return the platform that named the notebooks, or "" if none did."""
    notebooks: dict[str, _Matches] = defaultdict(dict)
    for path in lessons:
        starts = {name: found[path].start() for name, found in matches.items() if path in found}
        if "Submitted files" not in (source_name, *path.parts):
            starts.pop("teams", None)
        if starts:  # the outermost match counts, since a student chooses the rest of the path
            platform = min(starts, key=starts.__getitem__)
            notebooks[platform][path] = matches[platform][path]
    if not _is_canvas_export(notebooks["canvas"], lessons):
        del notebooks["canvas"]
    if len(notebooks) > 1:
        examples = [f"'{min(found)}' is named by {name}" for name, found in notebooks.items()]
        raise NbsimError(f"{', but '.join(examples)}. Pass each platform's export separately.")
    return next(iter(notebooks), "")


def _is_canvas_export(matches: _Matches, lessons: _LessonNames) -> bool:
    """Test the ids as a whole, since a year and a date in a file name also match the pattern."""
    if _find_conflict((match["attempt"], match["id"]) for match in matches.values()):
        return False
    if _find_conflict((str(path)[: match.start()], match["id"]) for path, match in matches.items()):
        return True  # one directory has several users, who share no upload
    upload_count = len({match["attempt"] for match in matches.values()})
    if not matches or upload_count < len(lessons):
        return False
    if conflict := _find_conflict((lessons[path], str(path)) for path in matches):
        raise NbsimError(
            "'{}' and '{}' may be one student's uploads to Canvas, or the work of two students. "
            "Add --layout canvas for one, or --layout names for two.".format(*conflict)
        )
    return True


def _parse_platform_names(
    platform: str, matches: _Matches, readers: _Readers, lessons: _LessonNames
) -> dict[PurePosixPath, Owner]:
    receipts = dict(_read_receipts(matches, readers)) if platform == "blackboard" else {}
    owners = {}
    for path, match in matches.items():
        fields = match.groupdict("")
        key = "_".join(filter(None, [fields["name"], fields.get("id")]))
        key, name = receipts.get(key, (key, fields["name"]))
        attempt = _parse_attempt(fields.get("attempt", ""))
        former_key = fields["entry"]
        if former_key == path.name:
            former_key = _get_former_key(path, lessons.get(path, ""))
        owners[path] = Owner(key, name, attempt, former_key, name)
    if platform == "brightspace" and (
        conflict := _find_conflict(
            ((owners[path].key, lessons[path]), match["attempt"])
            for path, match in matches.items()
            if path in lessons and not owners[path].attempt
        )
    ):
        raise NbsimError(
            "One student has attempts dated '{}' and '{}', which cannot be put in order. Remove "
            "the earlier one, or set Brightspace to English and download again.".format(*conflict)
        )
    return owners


def _read_receipts(matches: _Matches, readers: _Readers) -> Iterator[tuple[str, tuple[str, str]]]:
    """Yield the username and full name in each of Blackboard's receipts, by the matched name.

    Titles and usernames may both contain "_", so the file name alone does not separate them.
    """
    for path, match in matches.items():
        if str(path)[match.end("attempt") :] == ".txt":
            with suppress(NbsimError):
                receipt = _BLACKBOARD_RECEIPT.match(readers[path](500).decode(errors="replace"))
                if receipt and f"_{match['name']}".endswith(f"_{receipt['username']}"):
                    yield match["name"], (receipt["username"], receipt["name"])


def _parse_attempt(text: str) -> tuple[int, ...]:
    """Return the sort key of a number, an ISO time, or a time such as "Sep 4, 2026 926 PM".

    It is empty if the month is not in English.
    """
    numbers, words = list(map(int, re.findall(r"\d+", text))), re.findall(r"[^\W\d]+", text.lower())
    if not words:
        return tuple(numbers)
    if words[0][:3] not in _MONTHS or len(numbers) != 3:
        return ()
    day, year, clock = numbers
    clock = clock % 1200 + 1200 * (words[-1] == "pm") if words[-1] in ("am", "pm") else clock
    return year, _MONTHS.index(words[0][:3]), day, clock


def _parse_plain_names(
    paths: list[PurePosixPath], lessons: _LessonNames, layout: str | None
) -> dict[PurePosixPath, Owner]:
    """Return the owners of paths that no platform has named: a directory's name, or a file's."""
    prefix = _find_class_prefix(lessons, layout)
    owners, named_files = {}, {}
    for path, parts in _strip_class_directories(paths, prefix, lessons, layout).items():
        candidates = [lessons[path]] if path in lessons else sorted({"", *lessons.values()})
        name = min((_parse_file_name(path, lesson) for lesson in candidates), key=len)
        if layout == "files":
            key = str(PurePosixPath(*parts[:-1], path.stem))
        elif len(parts) > 1 and layout != "names":
            key = parts[0]
        else:
            key = name or [path.stem, *parts[:-1]][-1]
        former_keys = (
            *_remove_prefix(path.parent.parts, prefix),
            _get_former_key(path, candidates[0]),
        )
        owners[path] = Owner(key, key, (), former_keys[0])
        if key not in parts[:-1]:
            named_files[path] = owners[path]
    if layout in (None, "names"):
        _merge_copies(
            {path: named_files[path] for path in named_files if path in lessons}, lessons, layout
        )
    keys = {owner.key for path, owner in owners.items() if path in lessons}
    for path, owner in named_files.items():
        if path not in lessons:  # such as "s01 - orbit.gif"
            prefixes = (owner.key[: match.start()] for match in re.finditer(r"[ _-]|$", owner.key))
            owner.key = owner.name = max(keys.intersection(prefixes), key=len, default=owner.key)
    return owners


def _find_class_prefix(lessons: _LessonNames, layout: str | None) -> tuple[str, ...]:
    """Return the leading directories that contain every notebook and name no student."""
    prefix = tuple(os.path.commonprefix([path.parent.parts for path in lessons]))
    is_single_student = len(set(lessons.values())) == len(lessons) and not any(
        _parse_file_name(path, lesson) for path, lesson in lessons.items()
    )
    is_flat = all(path.parent.parts == prefix for path in lessons)
    return prefix[:-1] if is_flat and (is_single_student or layout == "directories") else prefix


def _strip_class_directories(
    paths: list[PurePosixPath], prefix: tuple[str, ...], lessons: _LessonNames, layout: str | None
) -> _Parts:
    """Return the components of each path, without the directories that name no student."""
    parts_by_path = {
        path: (
            *filterfalse(_LATE_DIRECTORY.fullmatch, _remove_prefix(path.parent.parts, prefix)),
            path.name,
        )
        for path in paths
    }
    while not layout and (directory := _find_class_directory(parts_by_path, lessons)):
        parts_by_path = {
            path: _remove_prefix(parts, (directory,)) for path, parts in parts_by_path.items()
        }
    return parts_by_path


def _remove_prefix(parts: tuple[str, ...], prefix: tuple[str, ...]) -> tuple[str, ...]:
    return parts[len(prefix) :] if parts[: len(prefix)] == prefix else parts


def _find_class_directory(parts_by_path: _Parts, lessons: _LessonNames) -> str:
    """Return the top directory if it holds the class and the rest is late work, or else "".

    Raise if any other directory may hold several students.
    """
    notebooks = {path: parts for path, parts in parts_by_path.items() if path in lessons}
    directories = _group_values(
        (parts[0], path) for path, parts in notebooks.items() if len(parts) > 1
    )
    on_time = {
        directory
        for directory, paths in directories.items()
        if not all(any(map(_LATE_DIRECTORY.fullmatch, path.parts)) for path in paths)
    }
    for directory, paths in directories.items():
        depth = len(os.path.commonprefix([notebooks[path][:-1] for path in paths]))
        entries = {
            (lessons[path], name)
            for path in paths
            if (name := [*notebooks[path][depth:-1], _parse_file_name(path, lessons[path])][0])
        }
        conflict, is_only_directory = _find_conflict(entries), on_time == {directory}
        is_majority = is_only_directory and conflict and len(entries) > len(lessons) - len(paths)
        is_named = is_only_directory and all(
            _parse_file_name(path, lessons[path]) and len(_split_stem(path, lessons[path])) > 1
            for path in notebooks
        )
        if is_majority or is_named:
            return directory
        if conflict:
            raise NbsimError(
                f"'{directory}' has one lesson as '{conflict[0]}' and as '{conflict[1]}', which "
                "may be one student's copies or the work of two students. If each directory is "
                "one student's, add --layout directories. If the names inside it are the "
                "students', add --layout names."
            )
    return ""


def _merge_copies(
    owners: dict[PurePosixPath, Owner], lessons: _LessonNames, layout: str | None
) -> None:
    """Give "work (1)" the key of "work", and "s01 LESSON final" that of "s01 LESSON".

    Either may be another student's, so without `layout` raise instead.
    """
    keys = {owner.key for owner in owners.values()}
    base_keys = {}
    for path in owners:
        head = _split_stem(path, lessons[path])[0].strip(" _-")
        base_key = _COLAB_PREFIX.sub("", _COPY_SUFFIX.sub("", owners[path].key))
        base_keys[path] = head if head in keys - {owners[path].key} else base_key
    if layout:
        for path, base_key in base_keys.items():
            owners[path].key = owners[path].name = base_key or owners[path].key
    elif conflict := _find_conflict(
        ((lessons[path], base_key), owners[path].key) for path, base_key in base_keys.items()
    ):
        raise NbsimError(
            "'{}' and '{}' may be one student's copies, or the work of two students. Add "
            "--layout names for one, or --layout files if each file is a different student's. "
            "If there are both kinds, rename the files.".format(*conflict)
        )


def _split_stem(path: PurePosixPath, lesson_name: str) -> list[str]:
    """Return the text before and after `lesson_name` in the file's name, or else all of it."""
    stem = _COLAB_PREFIX.sub("", path.stem.removesuffix(".ipynb"))
    pattern = r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", lesson_name)))
    return re.split(pattern, stem, maxsplit=1, flags=re.IGNORECASE) if pattern else [stem]


def _parse_file_name(
    path: PurePosixPath, lesson_name: str, suffix: str = rf"^-\d$|{_COPY_SUFFIX.pattern}"
) -> str:
    """Return the file's name without `lesson_name`, or a copy's `suffix` after it. May be ""."""
    head, *tail = _split_stem(path, lesson_name)
    if not tail:
        return head
    return " ".join(
        filter(None, (text.strip(" _-") for text in (head, re.sub(suffix, "", tail[0]))))
    )


def _get_former_key(path: PurePosixPath, lesson_name: str) -> str:
    return _parse_file_name(path, lesson_name, r"( ?\(\d+\)|-Copy\d+|-\d)$") or path.stem


def _match_late_work(
    path: PurePosixPath, owner: Owner, exported: dict[PurePosixPath, Owner], lessons: _LessonNames
) -> Owner:
    """Return `owner`, with the key of the student of that name in the platform's export."""
    names_by_key = {
        other.key: other.name
        for other_path, other in exported.items()
        if lessons.get(other_path, "") == lessons.get(path)
        and owner.key.casefold() in (other.key.casefold(), other.name.casefold())
    }
    if len(names_by_key) > 1:
        choices = " or ".join(f"'{key}'" for key in names_by_key)
        raise NbsimError(
            f"In the path '{path}', replace '{owner.key}' by {choices}, to say whose it is."
        )
    matches = (Owner(key, name, (), owner.key, name) for key, name in names_by_key.items())
    return next(matches, owner)


def _distinguish_namesakes(owners: dict[PurePosixPath, Owner], lessons: _LessonNames) -> None:
    """Add the key to each name that two owners have in one lesson."""
    keys = _group_values(
        ((owner.name, lessons[path]), owner.key)
        for path, owner in owners.items()
        if path in lessons
    )
    shared_names = {name for (name, _), namesakes in keys.items() if len(namesakes) > 1}
    for owner in owners.values():
        if owner.name in shared_names:
            owner.name = owner.key if owner.name in owner.key else f"{owner.name} ({owner.key})"
