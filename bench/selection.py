"""Choosing some of the sweep's cases on the command line."""

import operator
import re
from argparse import ArgumentTypeError
from collections.abc import Callable

from bench.case import Case

SIZES = ("width", "count", "rows", "segments", "operand_bytes")
COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}


def numbers(text: str) -> list[int]:
    """From "7", "20-39", "0-499/5" (every fifth), or several of those with commas between."""
    found: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"(\d+)(?:-(\d+)(?:/([1-9]\d*))?)?", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise ArgumentTypeError(f"{part!r} is not like 7, 20-39 or 0-499/5")
        found += range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))
    return found


def condition(text: str) -> Callable[[Case], bool]:
    """From a size and a bound, such as "width<=8", or a pattern for a word of the description."""
    try:
        if match := re.fullmatch(rf"({'|'.join(SIZES)})({'|'.join(COMPARISONS)})(.+)", text):
            size, compare, bound = match[1], COMPARISONS[match[2]], float(match[3])
            return lambda case: bool(compare(getattr(case, size), bound))
        pattern = re.compile(text)
    except (ValueError, re.error) as error:
        raise ArgumentTypeError(f"{text!r}: {error}") from error
    return lambda case: any(map(pattern.fullmatch, [case.family, *str(case).split()]))
