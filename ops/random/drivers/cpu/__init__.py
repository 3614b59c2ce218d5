"""The loops that run any declaration on the cpu."""
