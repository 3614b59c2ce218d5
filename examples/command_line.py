"""The command line of the examples that train."""

import argparse

import mxsample as mx


def command_line(description, steps):
    """Seed the generator from --seed, and return --steps."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--steps", type=int, default=steps, help="training steps (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    mx.random.seed(options.seed)
    return options.steps
