"""Elementwise distributions: the declaration that gives one all its forms, and the continuous laws."""
