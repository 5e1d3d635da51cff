"""Shapley values: each prediction shared out among the columns."""
