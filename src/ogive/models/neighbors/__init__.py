"""Nearest neighbours: the search, and the model built on it."""
