"""The vector functions, in plain Python and compiled, against NumPy's own matrix products."""

import numba
import numpy as np
import pytest

from bandit_agents.engine.compiler.vectors import COMPILED_AS
from bandit_agents.rules import linear_algebra as plain


def compiled(function):
    intrinsic = COMPILED_AS[function]
    return numba.njit(lambda *arguments: intrinsic(*arguments))


PLAIN = {function.__name__: function for function in COMPILED_AS}
COMPILED = {name: compiled(function) for name, function in PLAIN.items()}
both = pytest.mark.parametrize("functions", [PLAIN, COMPILED], ids=["plain", "compiled"])
sizes = pytest.mark.parametrize("rows", [1, 7, 8, 9, 16, 21, 65])


def packed(matrix):
    return np.concatenate([row[: plain.padded(number + 1)] for number, row in enumerate(matrix)])


@both
@sizes
def test_vectors(functions, rows):
    a, b, c = np.random.default_rng(rows).normal(size=(3, plain.padded(rows)))
    assert functions["dot"](a, b) == pytest.approx(a @ b)
    assert functions["weighted_dot"](a, b, c) == pytest.approx(a @ np.diag(b) @ c)
    target = a.copy()
    functions["add_scaled"](target, 3.0, b)
    assert target.tolist() == (a + 3 * b).tolist()
    functions["standardise"](target, a[: rows - 1], b, c, 2.0)
    a[rows - 1 :] = 0
    assert target.tolist() == [min(max(value, -2), 2) for value in (a - b) / c]


@both
@sizes
def test_triangles(functions, rows):
    generator, length = np.random.default_rng(rows), plain.padded(rows)
    matrix, (left, right, product) = np.tril(generator.normal(size=(rows, length))), generator.normal(size=(3, length))
    lower = packed(matrix)
    functions["lower_times"](product, lower, right)
    np.testing.assert_allclose(product, np.pad(matrix @ right, (0, length - rows)), atol=1e-12)
    functions["times_lower"](product, right, lower)
    np.testing.assert_allclose(product, right[:rows] @ matrix, atol=1e-12)
    functions["subtract_lower_outer"](lower, left, right, product)
    np.testing.assert_allclose(product, right[:rows] @ matrix, atol=1e-12)
    below = np.tril(np.outer(left[:rows], right[:rows]), -1)
    np.testing.assert_allclose(lower, packed(matrix - below @ matrix), atol=1e-12)
    assert plain.identity(rows).tolist() == packed(np.eye(rows, length)).tolist()


@both
@sizes
def test_columns(functions, rows):
    generator, length = np.random.default_rng(rows), plain.padded(rows)
    table, (a, b) = generator.normal(size=(rows, 8)), generator.normal(size=(2, length))
    columns, scaled, found = table.flatten(), np.zeros(table.size), np.zeros(8)
    functions["set_column"](columns, 5, a[: rows - 1])
    table[:-1, 5] = a[: rows - 1]
    assert columns.tolist() == table.ravel().tolist()
    functions["scale_columns"](scaled, columns, a, b, 2.0)
    assert scaled.tolist() == np.clip((table.T - a[:rows]) * b[:rows], -2, 2).T.ravel().tolist()
    functions["column_dots"](found, a, columns)
    np.testing.assert_allclose(found, a[:rows] @ table, atol=1e-12)
    matrix = np.tril(generator.normal(size=(rows, length)), -1) + np.eye(rows, length)
    expected = np.diag(table.T @ matrix[:, :rows].T @ np.diag(b[:rows]) @ matrix[:, :rows] @ table)
    for count in 4, 5, 8:
        functions["quadratic_forms"](found, packed(matrix), b, columns, count)
        np.testing.assert_allclose(found[:count], expected[:count], atol=1e-9)


@pytest.mark.parametrize("lengths", [(5, 5), (8, 16), (16, 8)])
def test_compiled_code_refuses_lengths_that_are_not_padded_or_not_equal(lengths):
    with pytest.raises(ValueError, match="one padded length"):
        COMPILED["dot"](*map(np.ones, lengths))
