"""What every layer shares: errors, results, wording, threads, scores and the saved file."""
