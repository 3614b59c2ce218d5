"""From a typed graph to a flat plan, in small separate passes."""
