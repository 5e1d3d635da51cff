"""Maximum likelihood from a typed density."""
