"""A logarithm and a sine in plain arithmetic, for NumPy arrays and compiled scalars alike.

NumPy's and the C library's versions differ in the last bit, which would part the environment from the
simulator, and a call to either stops the compiler from using vector instructions.
"""

import math
from typing import Any

import numpy as np

LN2 = math.log(2)
MANTISSA_BITS = 52
_SQRT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.int64)
_ATANH_SERIES = tuple(1 / (2 * k + 1) for k in range(10))
_SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(12))


def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """One instruction in a policy's rule. Rewards keep two, as NumPy does."""
    return a * b + c


def polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    """Σ coefficients[k] · x^k, for an even number of terms. Taking them in pairs halves the latency."""
    square = x * x
    total = multiply_add(coefficients[-1], x, coefficients[-2])
    for k in range(len(coefficients) - 4, -1, -2):
        total = multiply_add(total, square, multiply_add(coefficients[k + 1], x, coefficients[k]))
    return total


def positive_log(x: Any) -> Any:
    """ln x for finite x ≥ 2^-1022. With x = 2^e · m and m near 1, ln m = 2 atanh((m - 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> MANTISSA_BITS
    mantissa = np.int64(bits - (exponent << MANTISSA_BITS)).view(np.float64)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * LN2 + 2.0 * ratio * polynomial(ratio * ratio, _ATANH_SERIES)


def small_sine(x: Any) -> Any:
    """sin x for |x| ≤ π/2."""
    return x * polynomial(x * x, _SINE_SERIES)
