"""Choosing a regression's terms by a criterion."""
