"""The loop that runs any declaration on a gpu."""
