"""Distributions, joint tables and the algebra of random variables."""
