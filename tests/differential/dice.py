"""Random shapes, arrays and attributes that come out the same in MXNet's Python and in ours."""

import random

import numpy as np


class Dice(random.Random):
    def __init__(self, name, number):
        super().__init__(f"{name} {number}")
        self.name = name
        self.dtype = ("float32", "float64", "float32")[number % 3]
        self.numpy = np.random.RandomState(self.getrandbits(32))

    def flip(self):
        return self.random() < 0.5

    def shape(self, fewest=1, most=4, longest=5):
        return tuple(self.randint(1, longest) for _ in range(self.randint(fewest, most)))

    def array(self, shape=None, low=-2.0, high=2.0):
        return self.numpy.uniform(low, high, self.shape() if shape is None else shape).astype(self.dtype)

    def halves(self, shape=None):
        """Values with ties, zeros and halves."""
        return np.round(self.array(shape) * 2) / 2

    def indices(self, shape, stop, start=0):
        return self.numpy.randint(start, stop, shape).astype(self.choice([self.dtype, "int32", "int64"]))

    def labels(self, shape, stop, start=0):
        return self.indices(shape, stop, start).astype(self.dtype)

    def axis(self, ndim):
        return self.randrange(-ndim, ndim)

    def axes(self, ndim):
        return tuple(self.sample(range(ndim), self.randint(1, ndim)))

    def narrowed(self, shape):
        return tuple(1 if self.random() < 0.3 else length for length in shape)

    def some(self, **options):
        """Each of these attributes, or else its default."""
        return {name: value for name, value in options.items() if self.flip()}
