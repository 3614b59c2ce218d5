"""The generators of the files that follow from the registry. They are not installed."""
