"""Filling in missing cells."""
