"""The index draws on the gpu."""
