"""The model protocol, and one package for each family."""
