"""Elementary and special functions of one number, written once for every kernel."""
