"""The command line: a thin door, with no statistics in it."""
