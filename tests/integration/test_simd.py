"""simd.py against NumPy. It uses private parts of numba and llvmlite, which upgrades may move."""

import operator

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from nbsim.integration.kernels.simd import LANES, load_lanes, store_lanes, sum_lanes

EDGE_VALUES = [0.0, -0.0, 1.0, -1.0, 5e-324, 1e308, np.inf, -np.inf]


@pytest.fixture(scope="module")
def rows():
    """Pairs of rows: random numbers of every magnitude and sign, then each pair of edge values."""
    rng = np.random.default_rng(1)
    random_values = rng.normal(size=(2, 200, LANES)) * 10.0 ** rng.integers(-30, 30, (2, 200, 1))
    return np.concatenate([random_values, np.meshgrid(EDGE_VALUES, EDGE_VALUES)], axis=1)


def compile_operand_variants(function):
    """Compile `function` for (vector, vector), (vector, float) and (float, vector) operands."""

    @numba.njit
    def apply_function(a, b, results):
        for i in range(len(a)):
            store_lanes(results[0, i], function(load_lanes(a[i]), load_lanes(b[i])))
            store_lanes(results[1, i], function(load_lanes(a[i]), b[i, 0]))
            store_lanes(results[2, i], function(a[i, 0], load_lanes(b[i])))

    return apply_function


@pytest.mark.parametrize(
    ("function", "oracle", "tolerance"),
    [
        (operator.add, np.add, 0),
        (operator.iadd, np.add, 0),
        (operator.sub, np.subtract, 0),
        (operator.mul, np.multiply, 0),
        (operator.pow, np.power, 1e-15),  # numpy may use a pow of its own
        (np.minimum, np.minimum, 0),
        (np.maximum, np.maximum, 0),
    ],
)
def test_binary_operation_matches_numpy(rows, function, oracle, tolerance):
    a, b = rows
    results = np.empty((3, *a.shape))
    compile_operand_variants(function)(a, b, results)
    with np.errstate(all="ignore"):
        expected = [oracle(a, b), oracle(a, b[:, :1]), oracle(a[:, :1], b)]
    np.testing.assert_allclose(results, expected, rtol=tolerance)


def test_division_matches_numpy_within_reciprocal_rounding(rows):
    a, b = rows[:, :200]  # the random values, whose reciprocals do not overflow
    results = np.empty((3, *a.shape))
    compile_operand_variants(operator.truediv)(a, b, results)
    np.testing.assert_allclose(results, [a / b, a / b[:, :1], a[:, :1] / b], rtol=3e-16)


def test_integer_power_is_exact(rows):
    @numba.njit
    def square_rows(a, results):
        for i in range(len(a)):
            store_lanes(results[i], load_lanes(a[i]) ** 2)

    results = np.empty(rows[0].shape)
    square_rows(rows[0], results)
    np.testing.assert_array_equal(results[:200], rows[0, :200] ** 2)


@pytest.mark.parametrize("function", [np.sqrt, abs])
def test_unary_operation_matches_numpy(rows, function):
    @numba.njit
    def apply_function(values, results):
        for i in range(len(values)):
            store_lanes(results[i], function(load_lanes(values[i])))

    results = np.empty_like(rows[0])
    apply_function(rows[0], results)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(results, function(rows[0]))


def test_sum_lanes_adds_pairwise():
    sum_row = numba.njit(lambda row: sum_lanes(load_lanes(row)))
    for row in np.random.default_rng(2).normal(size=(200, LANES)):
        assert sum_row(row) == row.reshape(2, 2, 2).sum(axis=0).sum(axis=0).sum()


def test_unaligned_load_and_store_leave_neighbours_unchanged():
    @numba.njit
    def copy_then_fill(source, target):
        store_lanes(target, load_lanes(source))
        store_lanes(source, -1.0)

    for start in range(LANES):
        row = slice(start, start + LANES)
        source, target = np.arange(3.0 * LANES), np.zeros(3 * LANES)
        expected_source, expected_target = source.copy(), target.copy()
        expected_target[row], expected_source[row] = source[row], -1
        copy_then_fill(source[row], target[row])
        np.testing.assert_array_equal([source, target], [expected_source, expected_target])


@pytest.mark.parametrize(
    "access", [lambda row: sum_lanes(load_lanes(row)), lambda row: store_lanes(row, 1.0)]
)
def test_non_contiguous_row_fails_to_compile(access):
    with pytest.raises(TypingError):
        numba.njit(access)(np.zeros(2 * LANES)[::2])
