"""Description, tests and distributions on wide tables, scattered gaps and untied values."""

import numpy as np
import pandas as pd

import ogive as og
from benchmarks.everyday import NUMBERS, everyday, stats
from benchmarks.harness import peer


def wide(rows: int, columns: int, missing: float = 0.0) -> pd.DataFrame:
    generator = np.random.default_rng(3)
    cells = generator.gamma(2, size=(rows, columns)) + generator.normal(size=(rows, 1))
    return pd.DataFrame(cells).add_prefix("c").mask(generator.random(cells.shape) < missing)


def every_pair(data: pd.DataFrame):
    return (
        lambda: og.associate(data).matrix("spearman").iloc[0, 1],
        "pandas",
        lambda: (data.corr(), data.corr("spearman"))[1].iloc[0, 1],
    )


@everyday("a mean, of 2,000 columns", 500)
def describe_wide(d):
    data = wide(len(d), 2000)
    return lambda: og.describe(data).table()["mean"]["c0"], "pandas", lambda: data.describe()["c0"]["mean"]


@everyday("a rho, of 500 columns", 2000)
def associate_wide(d):
    return every_pair(wide(len(d), 500))


@everyday("a rho, of 40 columns with 10% missing", 500)
def associate_gappy(d):
    return every_pair(wide(len(d), 40, 0.1))


@everyday("a scaled value, of 2,000 columns", 500)
def scaler_wide(d):
    data, scale = wide(len(d), 2000), peer("sklearn.preprocessing").MinMaxScaler
    return lambda: og.scaler(data, "minmax").data.iloc[0, 0], "scikit-learn", lambda: scale().fit_transform(data)[0, 0]


@everyday("p")
def paired_t(d):
    u, v = d["u"], d["v"]
    return lambda: og.t_test(u, v, paired=True).p_value, "SciPy", lambda: stats().ttest_rel(u, v).pvalue


@everyday("p", 1_000_000)
def z_test(d):
    u, v, test = d["u"], d["v"], peer("statsmodels.stats.weightstats").ztest
    return lambda: og.z_test(u, v).p_value, "statsmodels", lambda: test(u, v, usevar="unequal")[1]


@everyday("p", 1_000_000)
def signed_rank(d):
    u, v = d["u"], d["v"]
    return lambda: og.wilcoxon_test(u, v, paired=True).p_value, "SciPy", lambda: stats().wilcoxon(u, v).pvalue


@everyday("H")
def kruskal(d):
    return (
        lambda: og.kruskal_test("y ~ region", d).statistic,
        "pandas and SciPy",
        lambda: stats().kruskal(*(part for _, part in d["y"].groupby(d["region"]))).statistic,
    )


@everyday("the best log-likelihood", 1_000_000)
def fit_any(d):
    y, s = d["size"].to_numpy(), stats()
    families = [
        (s.norm, {}),
        (s.logistic, {}),
        *((f, {"floc": 0}) for f in (s.expon, s.gamma, s.lognorm, s.weibull_min)),
    ]
    return (
        lambda: og.fit_distribution(y).log_likelihood,
        "SciPy",
        lambda: max(family.logpdf(y, *family.fit(y, **fixed)).sum() for family, fixed in families),
    )


@everyday("the mean quantile")
def binomial_quantile(d):
    p, theirs = stats().norm.cdf(d["u"].to_numpy()), stats().binom(40, 0.3)
    return lambda: og.Binomial(40, 0.3).quantile(p).mean(), "SciPy", lambda: theirs.ppf(p).mean()


@everyday("the mean log density")
def multivariate_normal(d):
    few, normal = d[NUMBERS], stats().multivariate_normal
    return (
        lambda: og.MultivariateNormal.fit(few).logpdf(few).mean(),
        "SciPy",
        lambda: normal(*normal.fit(few)).logpdf(few).mean(),
    )


@everyday("the largest share")
def joint_table(d):
    few = d[["region", "arm", "visits"]]
    return (
        lambda: og.JointTable(few).table()["probability"].max(),
        "pandas",
        lambda: few.value_counts(normalize=True).max(),
    )
