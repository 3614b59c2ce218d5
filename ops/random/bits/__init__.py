"""Random bits: the Philox stream, read as words or as standard noise."""
