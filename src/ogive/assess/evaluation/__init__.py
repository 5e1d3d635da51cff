"""How good some predictions are: `og.evaluate`."""
