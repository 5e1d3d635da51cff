"""Fitting distributions, and judging estimators."""
