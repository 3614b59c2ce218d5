"""The declaration of a law, and the operators and functions that are made from it."""
