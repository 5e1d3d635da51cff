"""The linear congruential generator, as an object of study. Nothing else in ogive draws from it."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ogive.core.arrays import Array, Floats
from ogive.core.blocks import Block, Check, Facts, Status
from ogive.core.errors import ModelError, require_count
from ogive.core.result import Result
from ogive.core.wording import count, listing
from ogive.core.working import Math, Step, step, symbol

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LARGEST_MODULUS = 2**64
SHOWN = 10
_BELOW_ONE = math.nextafter(1.0, 0.0)


class LCG(Result):
    """The generator x -> (a x + c) mod m, started from `seed`, with its exact `.period`.

    `.integers(n)` gives its first n values and `.sample(n)` the same divided by m. It keeps no state, so each
    call starts from the seed again; iterate over it for an endless stream.
    """

    method = "Linear congruential generator"

    def __init__(self, a: int, c: int, m: int, seed: int = 0) -> None:
        self.m = _whole("m", m, 2, LARGEST_MODULUS)
        self.a, self.c = _whole("a", a, 1, LARGEST_MODULUS), _whole("c", c, 0, LARGEST_MODULUS)
        self.seed = _whole("seed", seed, 0, self.m - 1)

    def __iter__(self) -> Iterator[int]:
        x = self.seed
        while True:
            x = (self.a * x + self.c) % self.m
            yield x

    def integers(self, n: int) -> Array:
        """The first `n` values after the seed."""
        n = require_count("n", n, least=0, most=10**8)
        return np.fromiter(self, np.uint64 if self.m > 2**63 else np.int64, n)

    def sample(self, n: int) -> Floats:
        """The first `n` values divided by m, from 0 up to but not including 1."""
        return np.minimum(self.integers(n) / float(self.m), _BELOW_ONE)

    def _after(self, x: int, steps: int) -> int:
        """The value `steps` after `x`, by repeated squaring of the map."""
        a, c = self.a, self.c
        while steps:
            if steps & 1:
                x = (a * x + c) % self.m
            a, c, steps = a * a % self.m, (a * c + c) % self.m, steps >> 1
        return x

    @cached_property
    def _primes(self) -> list[int]:
        return _prime_factors(self.m)

    @cached_property
    def period(self) -> int:
        """The length of the cycle that it falls into."""
        # It is on its cycle within log2(m) steps, and the period divides m times p - 1 for each prime p of m.
        start = self._after(self.seed, self.m.bit_length())
        length = self.m * math.prod(p - 1 for p in self._primes)
        for prime in {*self._primes, *(q for p in self._primes for q in _prime_factors(p - 1))}:
            while length % prime == 0 and self._after(start, length // prime) == start:
                length //= prime
        return length

    @cached_property
    def tail(self) -> int:
        """How many values, the seed among them, come before the cycle and never return."""
        values = enumerate(itertools.chain([self.seed], self))
        return next(k for k, x in values if self._after(x, self.period) == x)

    @property
    def full_period(self) -> bool:
        return self.period == self.m

    def _conditions(self) -> list[tuple[str, bool]]:
        """Hull and Dobell's conditions, which together hold just when the period is m."""
        primes = f"each prime factor of m ({listing(self._primes, most=16)})"
        return [
            ("c and m share no factor", math.gcd(self.c, self.m) == 1),
            (f"a - 1 is a multiple of {primes}", all((self.a - 1) % p == 0 for p in self._primes)),
            ("a - 1 is a multiple of 4 if m is", self.m % 4 != 0 or (self.a - 1) % 4 == 0),
        ]

    def _planes(self) -> list[int]:
        """A short h with h0 + h1 a + h2 a^2 = 0 mod m: triples then lie on planes 1 / |h| apart."""
        basis = np.array([[self.m, 0, 0], [-self.a, 1, 0], [-(self.a**2), 0, 1]], object)
        shortened = True
        while shortened:
            shortened = False
            for i, j in itertools.permutations(range(3), 2):
                if times := round(Fraction(basis[i] @ basis[j], basis[j] @ basis[j])):
                    basis[i] -= times * basis[j]
                    shortened = True
        return list(min(basis, key=lambda h: int(h @ h)))

    @property
    def n(self) -> int:
        return SHOWN

    @property
    def conclusion(self) -> str:
        if self.period == 1:
            return f"From the seed {self.seed} it sticks at {self._after(self.seed, self.tail)} for ever."
        reach = "every one" if self.full_period else f"{self.period:,}"
        return (
            f"From the seed {self.seed} it repeats itself every {self.period:,} values, and its cycle visits "
            f"{reach} of the {self.m:,} possible. Each value fixes the next, so they only imitate chance."
        )

    def table(self) -> pd.DataFrame:
        """Its first values."""
        columns = {"value": self.integers(SHOWN), "uniform": self.sample(SHOWN)}
        return pd.DataFrame(columns, pd.RangeIndex(1, SHOWN + 1, name="step"))

    def plot(self) -> Figure:
        """Its values in order, and each against the next, where the lattice shows."""
        from ogive.core import figures

        values = self.sample(min(self.tail + self.period + 1, figures.MOST_POINTS))
        figure, (series, pairs) = figures.panels(1, 2, width=8.5)
        shown = self.sample(min(max(2 * len(values), 20), 100))
        series.plot(np.arange(1, len(shown) + 1), shown, ".-", color=figures.BLUE, lw=0.6)
        figures.name_axes(series, "step", "value / m", f"Period {self.period:,}")
        figures.scatter(pairs, values[:-1], values[1:])
        figures.name_axes(pairs, "value / m", "next value / m", "Each value against the next")
        return figure

    def _subject(self) -> str:
        return f"({self.a} x + {self.c}) mod {self.m}"

    def _extent(self) -> str:
        return ""

    def _body(self) -> Sequence[Block]:
        facts = [("First values", ", ".join(map(str, self.integers(SHOWN)))), ("Period", f"{self.period:,}")]
        return [Facts(facts + [("Before the cycle", count(self.tail, "value"))] * bool(self.tail))]

    def _run_checks(self) -> Sequence[Check]:
        unmet = listing(condition for condition, holds in self._conditions() if not holds)
        if self.period >= self.m - (self.c == 0):
            longest = Check("Longest period", "ok", "No generator of its kind has a longer one for this m.")
        else:
            longest = Check("Longest period", "caution", f"A period of m would need that {unmet}.")
        lasts = f"It repeats after {count(self.period, 'value')}; a simulation should use far fewer."
        h = self._planes()
        planes = f"Every three values in a row lie on one of at most {count(sum(map(abs, h)), 'parallel plane')}."
        merit = math.hypot(*h) / (2 ** (1 / 6) * self.m ** (1 / 3))  # 1 for the densest lattice there is.
        length: Status = "ok" if self.period >= 2**30 else "caution" if self.period > 1 else "failed"
        evenness: Status = "ok" if merit > 0.3 else "caution" if merit > 0.1 else "failed"
        return [longest, Check("Long enough", length, lasts), Check("Even triples", evenness, planes)]

    def _steps(self) -> Sequence[Step]:
        def advance(a: object, x: object, c: object, m: object) -> Math:
            return symbol(f"({a} * {x} + {c}) mod {m}", rf"({a} \times {x} + {c}) \bmod {m}")

        values = enumerate(itertools.pairwise([self.seed, *itertools.islice(self, 5)]), 1)
        return [
            step("Each value comes from the one before", symbol("next", r"x_{k+1}"), advance("a", "x", "c", "m")),
            *(
                step("", symbol(f"x{k}", f"x_{k}"), advance(self.a, x, self.c, self.m), symbol(str(following)))
                for k, (x, following) in values
            ),
            step("The period is m just when all three of Hull and Dobell's conditions hold:"),
            *(step(f"  {condition}: {'yes' if holds else 'no'}") for condition, holds in self._conditions()),
            step("The fewest steps that lead back to a value", symbol("period"), symbol(str(self.period))),
        ]

    def _figures(self) -> dict[str, Any]:
        names = ("a", "c", "m", "seed", "period", "tail", "full_period")
        return {name: getattr(self, name) for name in names}


def _whole(option: str, given: Any, least: int, most: int) -> int:
    """As `require_count`, for whole numbers that may be too long to quote in a message."""
    if not isinstance(given, numbers.Integral) or isinstance(given, bool):
        return require_count(option, given, least=least, most=most)
    if not least <= int(given) <= most:
        raise ModelError(f"{option}= is out of range. Give a whole number from {least} to {most:,}.")
    return int(given)


def _prime_factors(number: int) -> list[int]:
    import sympy

    return [int(prime) for prime in sympy.primefactors(number)]
