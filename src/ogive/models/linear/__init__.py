"""Linear and generalised linear models: plain, selected and penalised."""
