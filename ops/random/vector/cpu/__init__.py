"""Tuned loops for the cpu."""
