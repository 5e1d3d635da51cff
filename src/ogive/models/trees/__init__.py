"""Trees and forests, grown by one split finder."""
