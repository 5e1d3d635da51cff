"""Regression with a smooth curve for each number, and the few interactions that earn their place."""
