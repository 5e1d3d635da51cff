"""The bootstrap and permutation tests."""
