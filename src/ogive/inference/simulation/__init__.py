"""Simulations that show how a statistic, an interval or a generator behaves."""
