"""A logarithm, an exponential, a sine and 1 / √n in plain arithmetic.

NumPy's and the C library's versions differ in the last bit, which would part the environment from the
simulator, and a call to either stops the compiler from using vector instructions.
"""

import math
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

LN2 = math.log(2)
MANTISSA_BITS = 52
_SQRT_HALF_BITS = np.float64(math.sqrt(0.5)).view(np.int64)
_ATANH_SERIES = tuple(1 / (2 * k + 1) for k in range(10))
_SINE_SERIES = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(12))
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12))
SMALLEST_NORMAL, _LARGEST = sys.float_info.min, sys.float_info.max
# ln 2 in two parts, the first with so few digits that its whole multiples are exact.
_LN2_HEAD, _LN2_TAIL = 0.693359375, -2.1219444005469057e-4
# Adding this rounds to a whole number, and leaves that number's float exponent in the low bits.
_ROUNDER = 1.5 * 2.0**MANTISSA_BITS + 1023

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def quiet(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Lets a function overflow and divide by zero as floats do in NumPy, and without NumPy's warnings."""

    @wraps(function)
    def quietly(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        numbers = (np.float64(each) if isinstance(each, int | float) else each for each in arguments)
        with np.errstate(all="ignore"):
            return function(*numbers, **keywords)  # type: ignore[arg-type]

    # Compiled code has no warnings, and takes the function itself.
    quietly.py_func = function  # type: ignore[attr-defined]
    return quietly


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


@quiet
def log(x: float) -> float:
    """ln x, for one number. Below 2^-1022, x counts as 0."""
    # Work done before any `if` compiles to a cheap select; a branch can cost a rule its vector code.
    logarithm = np.float64(positive_log(x))
    logarithm = np.float64(-math.inf) if x < SMALLEST_NORMAL else logarithm
    logarithm = np.float64(x) if x > _LARGEST else logarithm
    return logarithm if x >= 0 else np.float64(math.nan)


@quiet
def exp(x: float) -> float:
    """e^x, for one number. It is 0 below x = -708 and infinite above 709."""
    rounded = multiply_add(x, 1 / LN2, _ROUNDER)
    twos = rounded - _ROUNDER
    rest = multiply_add(twos, -_LN2_TAIL, multiply_add(twos, -_LN2_HEAD, x))
    power_of_two = np.int64(np.float64(rounded).view(np.int64) << MANTISSA_BITS).view(np.float64)
    power = np.float64(power_of_two * polynomial(rest, _EXP_SERIES))
    power = np.float64(0.0) if x < -708 else power
    return np.float64(math.inf) if x > 709 else power


@quiet
def inverse_sqrt(n: float) -> float:
    """1 / √n, for a count from 1 to 10^38. Correcting the 32-bit result takes less than half the time of 64 bits."""
    rough = np.float64(np.float32(1) / np.sqrt(np.float32(n)))
    error = multiply_add(-n * rough, rough, 1.0)
    return np.float64(multiply_add(rough * error, multiply_add(error, 0.375, 0.5), rough))


def round_to_bits(x: float, bits: int) -> float:
    """x with only this many significant binary digits (Veltkamp's split)."""
    shifted = x * ((1 << (53 - bits)) + 1)
    return shifted - (shifted - x)
