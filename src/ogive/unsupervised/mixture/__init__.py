"""Mixtures of Normals and categories, and the one EM."""
