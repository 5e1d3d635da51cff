"""R's formula language, read and evaluated without running any of its text."""
