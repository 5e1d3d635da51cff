"""k-means: the search, the choice of k, and the result."""
