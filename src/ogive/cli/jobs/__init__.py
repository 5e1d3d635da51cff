"""What each command does: call the library, and hand over the result. `given` has the options that were typed."""
