"""What each command takes, and its help. Nothing here imports NumPy or pandas, so that `--help` is quick."""
