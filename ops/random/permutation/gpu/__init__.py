"""Tuned loops for the gpu."""
