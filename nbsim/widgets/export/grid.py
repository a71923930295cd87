"""The choice of settings to prerender, within a budget. A setting is one value for each slider.

A coarse grid holds every combination of some round values. Each slider also has fine values, which
are drawn only with the other sliders at their initial values. Required values are in the grid.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nbsim.errors import NbsimError
from nbsim.validation import make_unknown_name_error, validate_number
from nbsim.widgets.panel import SliderScale, format_literal

DEFAULT_SETTING_COUNT = 1001  # a slider of 1,000 steps has 1,001 values
MAX_SETTING_COUNT = 10_000
GRID_FRACTION = 0.7  # of the budget, or more if the fine values leave some unused
FULL_RESOLUTION_FRACTION = 0.4  # of the budget, which may be spent on drawing sliders at every step
# The round mantissas in a decade of a logarithmic slider, in tenths, from coarsest to finest.
_ROUND_MANTISSAS = (
    [10],
    [10, 30],
    [10, 20, 50],
    [10, 15, 20, 30, 50, 70],
    [10, 12, 15, 20, 25, 30, 40, 50, 60, 70, 80],
    [*range(10, 20), *range(20, 50, 2), *range(50, 100, 5)],
)

Setting = tuple[float, ...]
Values = list[float]
Levels = list[Values]  # one slider's values at increasing resolutions


class PageSlider(NamedTuple):
    label: str
    scale: SliderScale
    initial_value: float
    keyword: str = ""
    required_values: tuple[float, ...] = ()
    choices: tuple[str, ...] = ()  # the labels of a dropdown, whose values are their indices
    is_checkbox: bool = False


class SamplingPlan(NamedTuple):
    coarse_values: list[Values]  # for each slider
    fine_values: list[Values]  # supersets of the coarse values
    settings: list[Setting]


def add_required_values(sliders: Sequence[PageSlider], including: Any) -> list[PageSlider]:
    """Return `sliders` with the values of `including`, which maps keywords to values or lists."""
    if not isinstance(including, Mapping | None):
        raise NbsimError('including names sliders and values: including={"speed_km_s": [29.8]}.')
    by_keyword = {slider.keyword: slider for slider in sliders}
    for keyword, argument in (including or {}).items():
        if keyword not in by_keyword:
            raise make_unknown_name_error("slider", keyword, by_keyword)
        if by_keyword[keyword].choices:  # a page has them all
            continue
        label, scale = f"A value to include for {keyword}", by_keyword[keyword].scale
        values = tuple(
            scale.validate_value(label, float(format_literal(validate_number(label, value), 12)))
            for value in np.array(argument, object).ravel().tolist()
        )
        by_keyword[keyword] = by_keyword[keyword]._replace(required_values=values)
    return list(by_keyword.values())


def _generate_round_values(scale: SliderScale, max_count: int) -> Iterator[Values]:
    """Yield lists of round values for `scale`, at increasing resolutions."""
    yield []
    if scale.step is None:
        exponents = range(math.floor(math.log10(scale.low)), math.ceil(math.log10(scale.high)))
        for stride in (10, 3):
            yield [float(f"1e{exponent}") for exponent in exponents if exponent % stride == 0]
        for mantissas in _ROUND_MANTISSAS:
            yield [
                float(f"{mantissa}e{exponent - 1}")
                for exponent in exponents
                for mantissa in mantissas
            ]
        return
    offset = round(scale.low / scale.step)  # strides count from zero, so that values are round
    for stride in (digit * 10**exponent for exponent in range(6, -1, -1) for digit in (5, 2, 1)):
        if scale.step_count / stride <= max_count:
            yield [
                scale.get_value(index)
                for index in range(-offset % stride, scale.step_count, stride)
            ]


def _build_levels(slider: PageSlider, max_count: int) -> Levels:
    """Return round values, with the initial value, the ends and the required values in each."""
    low, high = slider.scale.low, slider.scale.high
    mandatory_values = {slider.initial_value, low, high, *slider.required_values}
    return [
        sorted({*mandatory_values, *(value for value in values if low < value < high)})
        for values in _generate_round_values(slider.scale, max_count)
    ]


def _refine_greedily(
    sliders: Sequence[PageSlider],
    levels: list[Levels],
    is_within_budget: Callable[[list[Values]], bool],
) -> list[Values]:
    """Return a level for each slider, by refining the coarsest slider until none can be refined."""
    selection = [slider_levels[0] for slider_levels in levels]
    remaining_levels = {k: iter(slider_levels[1:]) for k, slider_levels in enumerate(levels)}

    def get_resolution(index: int) -> tuple[float, int]:
        """A slider with more steps needs more values for the same resolution."""
        # Required values do not count, since they cluster round one answer.
        value_count = len(set(selection[index]) - set(sliders[index].required_values))
        return value_count**2 / (sliders[index].scale.step_count + 1), index

    while remaining_levels:
        coarsest = min(remaining_levels, key=get_resolution)
        next_level = next(remaining_levels[coarsest], None)
        if next_level and is_within_budget(
            [*selection[:coarsest], next_level, *selection[coarsest + 1 :]]
        ):
            selection[coarsest] = next_level
        else:
            del remaining_levels[coarsest]
    return selection


def _count_combinations(grid: list[Values]) -> int:
    return math.prod(map(len, grid))


def _select_full_resolution(
    sliders: Sequence[PageSlider], levels: list[Levels], budget: int
) -> list[int]:
    """Return the indices of the sliders whose fine values include every step."""
    indices: list[int] = []
    for k in sorted(range(len(sliders)), key=lambda k: -sliders[k].scale.step_count):
        cost, scale = sum(len(levels[j][-1]) for j in [*indices, k]), sliders[k].scale
        has_explicit_step = math.log10(scale.step or 1) % 1  # a default step is a power of ten
        fraction = 1 if has_explicit_step else FULL_RESOLUTION_FRACTION
        if len(levels[k][-1]) > scale.step_count and cost <= budget * fraction:
            indices.append(k)
    return indices


def plan_settings(sliders: Sequence[PageSlider], max_count: float) -> SamplingPlan:
    """Choose at most `max_count` settings, including each slider's initial value and ends."""
    budget = int(validate_number("settings", max_count, at_least=1))
    if budget > MAX_SETTING_COUNT:
        raise NbsimError(f"settings is {budget:,}, and a page holds at most {MAX_SETTING_COUNT:,}.")
    levels = [_build_levels(slider, budget) for slider in sliders]
    min_count = _count_combinations([slider_levels[0] for slider_levels in levels])
    if min_count > budget:
        fix = f"Add settings={min_count}, or use" if min_count <= MAX_SETTING_COUNT else "Use"
        has_required = any(slider.required_values and not slider.choices for slider in sliders)
        raise NbsimError(
            "The initial values and ends of these sliders"
            f"{', with every choice,' if any(slider.choices for slider in sliders) else ''}"
            f"{', with the values to include,' if has_required else ''} make {min_count:,} "
            f"combinations, but settings is {budget:,}. {fix} fewer sliders."
        )
    # A logarithmic slider's steps are not among its round values.
    if len(sliders) == 1 and (scale := sliders[0].scale).step_count < budget:
        all_values = sorted({*levels[0][-1], *map(scale.get_value, range(scale.step_count))})
        if len(all_values) <= budget:
            levels[0].append(all_values)
    full_indices = _select_full_resolution(sliders, levels, budget - min_count)

    coarse_values = [slider_levels[-1] for slider_levels in levels]
    grid_budget = max(budget * GRID_FRACTION, budget - sum(map(len, coarse_values)))

    def is_grid_within_budget(grid: list[Values]) -> bool:
        reserved_count = sum(len(levels[k][-1]) - len(grid[k]) for k in full_indices)
        return _count_combinations(grid) <= min(grid_budget, budget - reserved_count)

    if _count_combinations(coarse_values) > budget:
        coarse_values = _refine_greedily(sliders, levels, is_grid_within_budget)

    fine_budget = budget - _count_combinations(coarse_values) + sum(map(len, coarse_values))
    fine_levels = [
        [sorted({*values, *coarse_values[k]}) for values in slider_levels]
        for k, slider_levels in enumerate(levels)
    ]
    fine_values = _refine_greedily(
        sliders,
        [options[-1:] if k in full_indices else options for k, options in enumerate(fine_levels)],
        lambda selection: sum(map(len, selection)) <= fine_budget,
    )
    initial_setting = tuple(slider.initial_value for slider in sliders)
    fine_settings = [
        (*initial_setting[:k], value, *initial_setting[k + 1 :])
        for k, values in enumerate(fine_values)
        for value in values
    ]
    # Similar neighbours compress best, so the slider with the most values varies fastest.
    axis_order = sorted(range(len(sliders)), key=lambda k: len(coarse_values[k]))
    grid_settings = sorted(
        itertools.product(*coarse_values), key=lambda setting: [setting[k] for k in axis_order]
    )
    settings = list(dict.fromkeys([*fine_settings, *grid_settings]))
    return SamplingPlan(coarse_values, fine_values, settings)
