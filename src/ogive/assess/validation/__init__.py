"""Models refitted fold by fold: `og.cross_validate` and `og.compare`."""
