"""Files as people save them, turned into typed frames."""
