"""Association rules and recommenders."""

import numpy as np
import pandas as pd

import ogive as og
from benchmarks.harness import Entries, benchmark, peer, timed

SUPPORT, CONFIDENCE = 0.001, 0.5


def purchases(baskets: int, items: int = 1000) -> pd.DataFrame:
    """Baskets of about ten items: parts of a few of 500 bundles, and some loose items. Popularity is uneven."""
    generator = np.random.default_rng(0)
    appeal = generator.dirichlet(np.ones(items))
    bundles = generator.choice(items, (500, 6), p=appeal)
    bundles[np.arange(6) >= generator.integers(2, 7, (500, 1))] = -1
    owners = np.repeat(np.arange(baskets), 1 + generator.poisson(1.3, baskets))
    picked = bundles[generator.choice(500, len(owners), p=generator.dirichlet(np.ones(500)))]
    picked[generator.random(picked.shape) < 0.25] = -1
    loose = np.repeat(np.arange(baskets), 1 + generator.poisson(2, baskets))
    frame = pd.DataFrame(
        {
            "basket": np.append(np.repeat(owners, 6), loose),
            "item": np.append(picked, generator.choice(items, len(loose), p=appeal)),
        }
    )
    return frame[frame["item"] >= 0].drop_duplicates().sort_values("basket", kind="stable", ignore_index=True)


@benchmark("rules-lists", "200,000 baskets of 1,000 items, as lists, support 0.001", "rules", 2, as_lists=True)
@benchmark("rules", "200,000 baskets of 1,000 items, support 0.001", "rules", 2, as_lists=False)
def rules(as_lists: bool, baskets: int = 200_000) -> Entries:
    """Both sides end with a frame of rules. pyfim takes only lists, which are made for it off the clock."""
    data = purchases(baskets)
    lists = data.groupby("basket")["item"].agg(list).tolist()
    given, columns = (lists, {}) if as_lists else (data, {"basket": "basket", "item": "item"})

    def pyfim(name: str) -> pd.DataFrame:
        # Mode "o" makes support count both sides of a rule, as it does in ogive and arules.
        found = getattr(peer("fim"), name)(
            lists, target="r", supp=-round(SUPPORT * baskets), conf=100 * CONFIDENCE, zmin=2, report="scla", mode="o"
        )
        return pd.DataFrame(found, columns=["consequent", "antecedent", "support", "confidence", "lift", "count"])

    yield "ogive", timed(lambda: og.rules(given, support=SUPPORT, confidence=CONFIDENCE, **columns).table(), len)
    for name in ("eclat", "fpgrowth"):
        yield f"pyfim {name}", timed(lambda name=name: pyfim(name), len)


def ratings(count: int, users: int, items: int) -> pd.DataFrame:
    """One to five stars, from biases, ten hidden traits and noise. Some users and items have far more than others."""
    generator = np.random.default_rng(0)
    activity = [generator.lognormal(0, spread, size) for spread, size in ((0.9, users), (1.3, items))]
    user, item = (generator.choice(len(own), 2 * count, p=own / own.sum()) for own in activity)
    frame = pd.DataFrame({"user": user, "item": item}).drop_duplicates(ignore_index=True)[:count]
    left, right = (generator.normal(size=(size, 11))[frame[name]] for size, name in ((users, "user"), (items, "item")))
    liking = 0.4 * (left[:, 0] + right[:, 0]) + (left[:, 1:] * right[:, 1:]) @ (0.3 * 0.8 ** np.arange(10))
    return frame.assign(rating=np.clip(np.round(3.5 + liking + generator.normal(0, 0.75, len(frame))), 1, 5))


@benchmark("recommender-fixed", "1,000,000 ratings, 20 factors, penalty given", "held-out RMSE", 5, penalty=15)
@benchmark("recommender", "1,000,000 ratings, 20 factors, penalty chosen", "held-out RMSE", 5, penalty=None)
def recommender(penalty: float | None, count: int = 1_000_000, users: int = 6000, items: int = 4000) -> Entries:
    """Both sides start from the frame. surprise runs with its defaults, and tunes nothing."""
    data = ratings(count + count // 20, users, items)
    train, test = data[:count], data[count:]

    def rmse(predictions) -> float:
        return float(np.sqrt(np.mean((test["rating"].to_numpy() - np.asarray(predictions)) ** 2)))

    def surprise():
        library = peer("surprise")
        rows = library.Dataset.load_from_df(train, library.Reader(rating_scale=(1, 5))).build_full_trainset()
        return library.SVD(n_factors=20, random_state=0).fit(rows)

    yield (
        "ogive",
        timed(
            lambda: og.recommender(train, rating="rating", factors=20, penalty=penalty),
            lambda model: rmse(model.predict(test)),
        ),
    )
    pairs = list(zip(test["user"].tolist(), test["item"].tolist(), strict=True))
    yield "surprise", timed(surprise, lambda model: rmse([model.predict(*pair).est for pair in pairs]))
