"""One rule, as its four counts: what it says, how it is worked out, and whether it could be chance."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ogive.core.arrays import Array
from ogive.core.metrics import wilson_interval
from ogive.core.wording import count, listing, number, percent
from ogive.core.working import Step, step, value, words


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    """Of all `baskets`, `given` hold the antecedent, `holders` the consequent, and `both` the two."""

    antecedent: tuple[str, ...]
    consequent: str
    both: int
    given: int
    holders: int
    baskets: int

    def __str__(self) -> str:
        return f"{', '.join(self.antecedent)} -> {self.consequent}"

    @property
    def confidence(self) -> float:
        return self.both / self.given

    @property
    def share(self) -> float:
        return self.holders / self.baskets

    @property
    def lift(self) -> float:
        return self.confidence / self.share

    @property
    def sentence(self) -> str:
        lower, upper = map(percent, wilson_interval(self.confidence, self.given))
        return (
            f"Of baskets with {listing(self.antecedent)}, an estimated {percent(self.confidence)} also hold "
            f"{self.consequent} (95% interval {lower} to {upper}), against {percent(self.share)} of all baskets: "
            f"a lift of {number(self.lift)}."
        )

    @property
    def log_p(self) -> float:
        """The log of Fisher's one-sided p-value: of so many baskets with both sides, were the sides independent."""
        both = np.arange(self.both, min(self.given, self.holders) + 1)
        ways = _log_choose(self.holders, both) + _log_choose(self.baskets - self.holders, self.given - both)
        return float(special.logsumexp(ways) - _log_choose(self.baskets, self.given))

    def could_be_chance(self, items: int, lengths: int) -> bool:
        """Whether p is above 5% once that is shared among `lengths`, then among all possible rules of this length.

        Counting only the rules found would not do, since support and confidence have picked those for their luck.
        """
        tried = math.log(lengths * items) + float(_log_choose(items - 1, len(self.antecedent)))
        return self.log_p + tried > math.log(0.05)

    def steps(self) -> list[Step]:
        both, given, baskets = (value(amount, 12) for amount in (self.both, self.given, self.baskets))
        share, confidence, support = value(self.share), value(self.confidence), self.both / self.baskets
        conviction = (1 - self.share) / (1 - self.confidence) if self.confidence < 1 else math.inf
        odds = (value(1) - share) / (value(1) - confidence)
        return [
            step(f"A -> B is {self}"),
            step(f"Of {count(self.baskets, 'basket')}, {self.given:,} hold A, {self.holders:,} B, {self.both:,} both"),
            step("Support: the share with both", words("support"), both / baskets, support),
            step("Confidence: the share with B, among those with A", words("confidence"), both / given, confidence),
            step("The share with B, among all", words("P(B)"), value(self.holders, 12) / baskets, share),
            step("Lift: confidence / P(B)", words("lift"), confidence / share, self.lift),
            step(
                "Leverage: support - P(A) P(B)",
                words("leverage"),
                value(support) - value(self.given / self.baskets) * share,
                support - self.given / self.baskets * self.share,
            ),
            step("Conviction: (1 - P(B)) / (1 - confidence)", words("conviction"), odds, conviction)
            if self.share < 1
            else step("Conviction is undefined, since every basket holds B"),
        ]


def _log_choose(n: int, k: int | Array) -> Array:
    return np.asarray(special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1))
