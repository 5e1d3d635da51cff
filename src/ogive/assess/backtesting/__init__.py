"""Testing forecasts on the past, and lagged columns to make them from."""
