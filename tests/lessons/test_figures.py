"""figures.py takes a figure as printed, and refuses a wrong one."""

import pytest

from figures import LessonText


@pytest.mark.parametrize(
    ("printed", "placeholder", "accepted", "rejected"),
    [
        ("9.8", "#", 9.849, 9.851),
        ("9.80", "#", 9.804, 9.806),
        ("-1.524", "#", -1.5244, 1.524),
        ("−3", "#", -3.4, -3.6),
        ("44,000", "#", 44_000.4, 44_001),
        ("44,000", "~", 44_499, 44_501),
        (r"$6.674 \times 10^{-11}$", "#", 6.6743e-11, 6.6746e-11),
        (r"$3.0 \times 10^8$", "#", 2.96e8, 2.94e8),
        ("6×10²⁴", "#", 5.6e24, 5.4e24),
        ("2 × 10⁻³", "#", 0.0024, 0.0026),
        ("`2e27`", "#", 2.4e27, 2.6e27),
        ("**Five**", "#", 5.4, 5.6),
        ("twentieth", "~", 16, 14),
    ],
)
def test_printed_digits_set_tolerance(printed, placeholder, accepted, rejected):
    text = LessonText(f"It is\n{printed}, or so.")
    text.assert_figures(f"It is {placeholder}, or", accepted)
    with pytest.raises(AssertionError, match="where the test finds"):
        text.assert_figures(f"It is {placeholder}, or", rejected)


def test_figure_is_not_matched_inside_longer_number():
    assert LessonText("It is 1,250.75 km").read_figures("# km") == 1250.75
    assert LessonText("It is 1,250.75 km").read_figures("is #") == 1250.75


def test_template_must_match_and_all_matches_agree():
    text = LessonText("It takes 88 days. It takes 89 days.")
    with pytest.raises(AssertionError, match="has 89"):
        text.assert_figures("takes # days", 88)
    with pytest.raises(AssertionError, match="different figures"):
        text.read_figures("takes # days")
    with pytest.raises(AssertionError, match="no longer says"):
        text.assert_figures("takes # years", 88)
