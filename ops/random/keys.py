"""The operators that derive keys."""
