"""Description, estimation, tests and simulation."""
