"""Parse numbers and dates as users type them, in a table cell, a text box or an argument."""

import datetime
import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Any

from nbsim.errors import NbsimError

_ASCII_EQUIVALENTS = str.maketrans(
    {"☉": "sun", "⊙": "sun", "⊕": "earth", "−": "-", "–": "-", "’": "'"}
)
_POWER_OF_TEN = r"10 *(?:\^|\*\*)"
_NUMBER_PATTERN = re.compile(
    r"(?P<sign>[+-]?) *(?P<digits>[.,]?\d(?:[\d.,'_ ]*\d)?[.,]?)"
    rf"(?: *(?:[eE]|[xX×*·] *{_POWER_OF_TEN}) *(?P<exponent>[+-]? *0*\d{{1,3}}))?(?!\d)(?P<unit>.*)"
)
_LEADING_POWER_PATTERN = re.compile(rf"^([+-]?) *{_POWER_OF_TEN}")
# Valid digits for each decimal mark. The other mark, or a space, may separate thousands.
_DIGIT_PATTERNS = {
    mark: re.compile(rf"(\d*|[1-9]\d?\d?([{other_mark} '_]\d\d\d)+)([{mark}](\d\d\d[ _])*\d*)?")
    for mark, other_mark in (".,", ",.")
}

# `strptime` formats, for a date whose punctuation has been replaced by spaces.
_DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%G w%V %u"),
    *("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%Y %B %d", "%Y %b %d"),
)
# Ordinal suffixes, the "t" of "Sept" and of ISO 8601, commas, stop words and weekdays.
_IGNORED_DATE_TOKENS = re.compile(
    r"(?<=\d)(st|nd|rd|th)\b|(?<=\bsep)t\b\.?|(?<=\d)t(?=\d)|,(?!\d)|\b(the|of|at|on)\b"
    r"|\b(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\b"
)
_TIME_PATTERN = re.compile(
    r"(?P<hour>\d\d|\d(?!\d))"
    r"(?:[:.h]?(?P<minute>[0-5]\d)(?:[:.]?(?P<second>[0-5]\d(?:[.,]\d+)?))?)?"
    r" ?(?:(?P<meridiem>[ap])\.?m\.?|h)? ?(?:z|utc?|gmt)?"
    r" ?(?:(?P<sign>[+-])(?P<offset_hours>0?\d|1[0-4])(?::?(?P<offset_minutes>00|30|45))?)?"
)


def normalize_text(text: str) -> str:
    """Strip `text`, replace Unicode variants of ASCII characters, and write 10²⁴ as 10^24."""
    if not text.isascii():
        text = re.sub("[⁺⁻⁰¹²³⁴-⁹]+", r"^\g<0>", text)
        text = unicodedata.normalize("NFKC", text).translate(_ASCII_EQUIVALENTS)
        text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    return text.strip()


def _match_number(text: str) -> re.Match[str] | None:
    if len(text) >= 100:
        return None
    return _NUMBER_PATTERN.fullmatch(_LEADING_POWER_PATTERN.sub(r"\g<1>1e", normalize_text(text)))


def _find_valid_marks(match: re.Match[str]) -> list[str]:
    """Return the decimal marks under which the digits of `match` are a valid number."""
    marks = [
        mark for mark, pattern in _DIGIT_PATTERNS.items() if pattern.fullmatch(match["digits"])
    ]
    if match["exponent"]:  # a mantissa, as in 5,972E+24, has no thousands separator
        return [mark for mark in marks if mark in match["digits"]] or marks
    return marks


def is_numeric(text: str) -> bool:
    """Return whether `text` starts with a number."""
    return _match_number(text) is not None


def infer_decimal_marks(texts: Iterable[str]) -> set[str]:
    """Return the decimal marks of the unambiguous numbers in `texts`: 0,5 is one, 1,500 is not."""
    known_marks: set[str] = set()
    for text in texts:
        has_new_mark = any(mark in text for mark in ".," if mark not in known_marks)
        if has_new_mark and (match := _match_number(text)):
            marks = _find_valid_marks(match)
            known_marks.update(marks if len(marks) == 1 else ())
    return known_marks


def parse_quantity(
    text: str, known_marks: Collection[str] = (), default_mark: str = "."
) -> tuple[Decimal, str]:
    """Return the number at the start of `text`, and the remaining text, normally a unit.

    An ambiguous number such as 1,500 is resolved by `known_marks`, the decimal marks inferred from
    the rest of the file, or by `default_mark` if there are none.
    """
    match = _match_number(text)
    if not match or not (marks := _find_valid_marks(match)):
        raise NbsimError("That is not a number. Type one such as 0, -1.5 or 6e24.")
    digits, decimal_mark = match["digits"], marks[0]
    if len(marks) == 2 and (typed_marks := set(digits) & set(marks)):
        is_decimal = typed_marks == (known_marks or {default_mark})
        is_thousands = len(known_marks) == 1 and typed_marks not in (known_marks, {default_mark})
        if not is_decimal and not is_thousands:
            integer_digits = re.sub(r"\D", "", digits)
            raise NbsimError(
                "That could have a decimal mark or a thousands mark. "
                f"Type {digits}0 for the one, or {integer_digits} for the other."
            )
        (decimal_mark,) = known_marks or typed_marks
    mantissa = re.sub(rf"[^\d{decimal_mark}]", "", digits).replace(",", ".")
    exponent = (match["exponent"] or "0").replace(" ", "")
    return Decimal(f"{match['sign']}{mantissa}e{exponent}"), match["unit"].strip()


def parse_number(text: str, unit: str = "") -> float:
    """Parse one finite number, with an optional `unit`: 29.8, 29,8, 30 km/s, 6e24 or 6×10²⁴."""
    try:
        value, suffix = parse_quantity(normalize_text(text).removesuffix(normalize_text(unit)))
    except NbsimError as error:
        raise NbsimError(f"You typed {text!r}. {error}") from None
    if suffix or not math.isfinite(value):
        unit_hint = f", in {unit}" if unit else ""
        raise NbsimError(f"{text!r} is not a number. Type one such as 2.5 or 6e24{unit_hint}.")
    return float(value)


def parse_datetime(date: Any) -> datetime.datetime:
    """Return `date` as a naive datetime in UTC. A date with no time means 00:00."""
    if not isinstance(date, str | datetime.date):
        raise NbsimError(f'The date is {date!r}. Type it in quotes, such as "2010-05-17".')
    if isinstance(date, datetime.datetime):
        with suppress(OverflowError):
            return date.replace(tzinfo=None) - (date.utcoffset() or datetime.timedelta())
    tokens = _IGNORED_DATE_TOKENS.sub(" ", normalize_text(str(date)).lower()).split()
    # The date is the first or the last one to three tokens. The other tokens are the time.
    candidates = [
        (midnight, " ".join(time_tokens))
        for i in (1, 2, 3)
        for date_tokens, time_tokens in ((tokens[:i], tokens[i:]), (tokens[-i:], tokens[:-i]))
        for midnight in _parse_dates(" ".join(date_tokens))
    ]
    datetimes = set()
    for midnight, time_text in candidates:
        if (time := _parse_time(time_text or "00:00")) is not None:
            with suppress(OverflowError):
                datetimes.add(midnight + time)
    if len(datetimes) == 1:
        return datetimes.pop()
    if datetimes:
        hint = (
            "Some countries put the day first, and some the month. "
            'Type year-month-day, such as "2010-05-17".'
        )
    elif candidates:
        hint = (
            f"The day is valid, but {candidates[0][1]!r} is not a time. Type one such as "
            '"18:30" for UTC, or "18:30+02:00" for a time zone two hours ahead of UTC.'
        )
    else:
        hint = (
            "It needs a day that is in the calendar, with all four digits of its year. "
            'Type year-month-day, such as "2010-05-17".'
        )
    raise NbsimError(f"Cannot read the date {date!r}. {hint}")


def _parse_dates(text: str) -> set[datetime.datetime]:
    """Return every date that `text` could mean."""
    text = re.sub(r"[-/.,]", " ", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text)).strip()
    dates = set()
    for date_format in _DATE_FORMATS:
        with suppress(ValueError):
            dates.add(datetime.datetime.strptime(text, date_format))
    return dates


def _parse_time(text: str) -> datetime.timedelta | None:
    """Return the time since 00:00 UTC, or None if `text` is invalid.

    `time.fromisoformat` is unsuitable: it parses 18.30 as 18:00:00.30.
    """
    if not (match := _TIME_PATTERN.fullmatch(re.sub("^(12 )?noon", "12:00", text))):
        return None
    groups = match.groupdict("0")
    hour = int(groups["hour"])
    if hour not in (range(1, 13) if match["meridiem"] else range(24)):
        return None
    if match["sign"] and not match["minute"] and not match["meridiem"]:
        return None  # 06-10 is more likely 06:10 than 06:00 in UTC-10
    if match["meridiem"]:
        hour = hour % 12 + (12 if match["meridiem"] == "p" else 0)
    time = datetime.timedelta(
        hours=hour, minutes=int(groups["minute"]), seconds=float(groups["second"].replace(",", "."))
    )
    utc_offset = datetime.timedelta(
        hours=int(groups["offset_hours"]), minutes=int(groups["offset_minutes"])
    )
    return time + utc_offset if match["sign"] == "-" else time - utc_offset
