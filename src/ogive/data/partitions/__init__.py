"""Dask frames, worked on a partition at a time."""
