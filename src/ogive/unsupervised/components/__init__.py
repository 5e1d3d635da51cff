"""Principal components, and the singular value and eigen decompositions under them."""
