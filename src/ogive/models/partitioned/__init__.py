"""Training rows that stay in the partitions of a Dask frame."""
