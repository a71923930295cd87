"""Parsing numbers, in a table cell and in a slider's text box, and parsing dates."""

import datetime
import itertools

import pytest

from nbsim import NbsimError, load
from nbsim.text_parsing import parse_datetime, parse_number


def load_cell(text, directory):
    (directory / "one.csv").write_text(f'mass,x (m)\n1,"{text}"', encoding="utf-8")
    return load(directory / "one.csv")[0].position[0]


@pytest.mark.parametrize(
    "expected, texts",
    [
        (6e24, ["6×10²⁴", "6 x 10^24", "6X10 ^ 24", "6·10**24", "6 e 24", "6E+0024", "6e24 m"]),
        (-0.001, ["-10^-3", "−10⁻³", "- 1e - 3", "–0,001", "-.001"]),
        (1500, ["1 500", "1'500", "1_500", "1,500.0", "1.500,0", "1500.", "1500,", "+1500m"]),
        (1.5, ["1.500", "1,5", "1,5000", "1.500 000", "１.５", "\u200b1.5\u00a0"]),
    ],
)
def test_number_formats_parse_equally_in_text_box_and_table(expected, texts, tmp_path):
    for text in texts:
        assert parse_number(text, "m") == load_cell(text, tmp_path) == expected


@pytest.mark.parametrize("text", ["1,500", "2 3", "1.2.3", "inf", "1e999", "2^3", "1/2", "5 kg"])
def test_invalid_number_is_rejected_in_text_box_and_table(text, tmp_path):
    with pytest.raises(NbsimError):
        parse_number(text, "m")
    with pytest.raises(NbsimError):
        load_cell(text, tmp_path)


DATE_TEXTS = [
    *("2010-09-17", "20100917", "2010-Sep-17", "17 September 2010", "17 Sept. 2010", "17.9.2010"),
    *("9/17/2010", "Friday, the 17th of September, 2010", "Sep 17,2010", "2010-W37-5"),
]
TIME_TEXTS = {
    (18, 30): ["18:30", "18.30", "18h30", "1830", "18:30:00", "18.30.00", "6:30pm", "6.30 P.M."],
    (16, 30): ["16:30Z", "16:30 UTC", "18:30+02:00", "18.30 GMT+2", "11:00 -0530"],
    (18, 0): ["18", "18h", "6 pm"],
    (12, 0): ["noon", "12 noon", "12 pm"],
    (0, 5): ["0:05", "12.05 am"],
    (6, 5, 7, 250_000): ["6:05:07.25", "06:05:07,25"],
}


@pytest.mark.parametrize("template", ["{0} {1}", "{0}, {1}", "{0} at {1}", "{1} on {0}"])
def test_date_and_time_formats_combine(template):
    for expected_time, time_texts in TIME_TEXTS.items():
        for date, time in itertools.product(DATE_TEXTS, time_texts):
            assert parse_datetime(template.format(date, time)) == datetime.datetime(
                2010, 9, 17, *expected_time
            )
