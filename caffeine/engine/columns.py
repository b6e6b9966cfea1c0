"""Arithmetic on columns (one value a row of data), written so that it vectorises."""

import math

import numpy as np

from caffeine.engine.kernel import kernel

Column = np.ndarray

_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_ATANH_SERIES = tuple(1 / k for k in range(19, 0, -2))
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LN2 = math.log(2)


@kernel
def fill(out: Column, value: float) -> None:
    for r in range(len(out)):
        out[r] = value


@kernel
def scale(out: Column, factor: float, a: Column) -> None:
    for r in range(len(out)):
        out[r] = factor * a[r]


@kernel
def add_scaled(out: Column, factor: float, a: Column) -> None:
    for r in range(len(out)):
        out[r] += factor * a[r]


@kernel
def multiply(out: Column, factor: float, a: Column, b: Column) -> None:
    for r in range(len(out)):
        out[r] = factor * a[r] * b[r]


@kernel
def multiply_by(out: Column, a: Column) -> None:
    for r in range(len(out)):
        out[r] *= a[r]


@kernel
def dot(a: Column, b: Column) -> float:
    total = 0.0
    for r in range(len(a)):
        total += a[r] * b[r]
    return total


@kernel
def moments(a: Column) -> tuple[float, float]:
    """The mean and the standard deviation."""
    first = second = 0.0
    for r in range(len(a)):
        first += a[r] - a[0]
        second += (a[r] - a[0]) ** 2
    first /= len(a)
    return a[0] + first, math.sqrt(max(second / len(a) - first * first, 0.0))


@kernel
def exponentiate(out: Column) -> None:
    """exp in place, as 2^k times a series: libm's is not vectorised."""
    for r in range(len(out)):
        x = min(max(out[r], -700.0), 700.0)
        k = np.floor(x / _LN2 + 0.5)
        rest = x - k * _LN2
        series = 0.0
        for coefficient in _EXP_SERIES:
            series = series * rest + coefficient
        two_to_k = np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)
        out[r] = series * two_to_k if x > -700.0 else 0.0


@kernel
def logarithm(out: Column, a: Column) -> None:
    """log, as k log 2 plus a series. For 0 it is so low that any power of 0 comes out 0."""
    for r in range(len(out)):
        bits = np.float64(a[r]).view(np.int64)
        k = (bits - _SQRT_HALF_BITS) >> 52
        mantissa = np.int64(bits - (k << 52)).view(np.float64)
        s = (mantissa - 1.0) / (mantissa + 1.0)
        series = 0.0
        for coefficient in _ATANH_SERIES:
            series = series * (s * s) + coefficient
        out[r] = np.int32(k) * _LN2 + 2.0 * s * series if a[r] > 0.0 else -1e9


@kernel
def inverse_sinh(out: Column, a: Column) -> None:
    for r in range(len(out)):
        out[r] = abs(a[r]) + math.sqrt(1.0 + a[r] * a[r])
    logarithm(out, out)
    for r in range(len(out)):
        out[r] = math.copysign(out[r], a[r])


@kernel
def multiply_by_power(out: Column, a: Column, exponent: int) -> None:
    for _ in range(exponent):
        multiply_by(out, a)
    for _ in range(-exponent):
        for r in range(len(out)):
            out[r] /= a[r]


@kernel
def dot_block(out: np.ndarray, a: np.ndarray, i: int, b: np.ndarray, j: int) -> None:
    """The 16 dot products of columns a[i:i+4] and b[j:j+4], held in registers.

    At these sizes this is four times as fast as BLAS, and does not depend on its threads.
    """
    s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = 0.0
    s20 = s21 = s22 = s23 = s30 = s31 = s32 = s33 = 0.0
    for r in range(a.shape[1]):
        a0, a1, a2, a3 = a[i, r], a[i + 1, r], a[i + 2, r], a[i + 3, r]
        b0, b1, b2, b3 = b[j, r], b[j + 1, r], b[j + 2, r], b[j + 3, r]
        s00, s01, s02, s03 = s00 + a0 * b0, s01 + a0 * b1, s02 + a0 * b2, s03 + a0 * b3
        s10, s11, s12, s13 = s10 + a1 * b0, s11 + a1 * b1, s12 + a1 * b2, s13 + a1 * b3
        s20, s21, s22, s23 = s20 + a2 * b0, s21 + a2 * b1, s22 + a2 * b2, s23 + a2 * b3
        s30, s31, s32, s33 = s30 + a3 * b0, s31 + a3 * b1, s32 + a3 * b2, s33 + a3 * b3
    sums = (s00, s01, s02, s03, s10, s11, s12, s13, s20, s21, s22, s23, s30, s31, s32, s33)
    for k in range(16):
        out[i + k // 4, j + k % 4] = sums[k]
