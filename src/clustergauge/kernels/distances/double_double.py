"""Arithmetic with twice a float's digits: a number is the sum of a high and a low part."""

from clustergauge.kernels import Array
from clustergauge.kernels.distances.squares import Split


def product_error(first: Array, second: Array) -> Array:
    """What rounding takes from `first * second`, exactly. Dekker (1971)."""

    def halves(value: Array) -> tuple[Array, Array]:
        spread = value * (2**27 + 1)
        high = spread - (spread - value)
        return high, value - high

    (a, b), (c, d) = halves(first), halves(second)
    return (a * c - first * second) + a * d + b * c + b * d  # type: ignore[no-any-return]


def plus(number: Split, term: Array) -> Split:
    high = number.high + term
    taken = high - number.high
    error = (number.high - (high - taken)) + (term - taken)
    return Split(high, error if number.low is None else error + number.low)


def times(number: Split, factor: Array) -> Split:
    error = product_error(number.high, factor)
    return Split(number.high * factor, error if number.low is None else error + number.low * factor)


def over(number: Split, divisor: Array) -> Split:
    high = number.high / divisor
    remainder = (number.high - high * divisor) - product_error(high, divisor)
    return Split(high, (remainder if number.low is None else remainder + number.low) / divisor)


def tidied(number: Split) -> Split:
    """With all that it can hold in the high part."""
    return number if number.low is None else plus(Split(number.high), number.low)


def summable(terms: Split, bound: float) -> tuple[Array, Array]:
    """Coarse parts whose sums below `bound` are exact in any order, and the tiny rest."""
    coarse = (terms.high + 4 * bound) - 4 * bound
    return coarse, (terms.high - coarse) + (0 if terms.low is None else terms.low)
