"""Distribution objects beside torch.distributions. Both get `validate_args=False`; our kernels check all the same."""

import functools

import numpy as np

from benchmarks.workload import Workload, between

TITLE = "Distribution objects"
SIZES = {"64": 64, "1M": 1_000_000}
CLASSES = 8
REAL, SIZE, SHAPE = (-1, 1), (0.5, 2), (0.5, 5)

# The class, its parameter's keyword if it needs one, and each parameter's range.
LAWS = {
    "normal": ("Normal", None, [REAL, SIZE]),
    "gamma": ("Gamma", None, [SHAPE, SIZE]),
    "beta": ("Beta", None, [SHAPE, SHAPE]),
    "student": ("StudentT", None, [(3, 9), REAL, SIZE]),
    "bernoulli": ("Bernoulli", "logit", [REAL]),
    "poisson": ("Poisson", None, [SHAPE]),
    "categorical": ("Categorical", "logit", [REAL]),
    "dirichlet": ("Dirichlet", None, [SHAPE]),
}
VECTORS, DISCRETE = ("categorical", "dirichlet"), ("bernoulli", "poisson", "categorical")


class Row(Workload):
    """A new object's `method`, as in a training step, and with `backward` the gradients of its parameters too."""

    share = 0.3

    def __init__(self, law, method, backward, size):
        self.law, self.method, self.backward = law, method, backward
        self.shape = (size if size < 1000 else size // CLASSES, CLASSES) if law in VECTORS else (size,)
        self.description = f"{law}: {method}{' and backward' * backward}, parameters of shape {self.shape}"

    def parameters(self):
        return [np.roll(between(*ends, self.shape), place) for place, ends in enumerate(LAWS[self.law][2])]

    def mxsample(self, mx):
        name, keyword, _ = LAWS[self.law]
        values = list(map(mx.np.array, self.parameters()))
        make = maker(getattr(mx.probability, name), keyword, values)
        arguments = [make().sample()] * (self.method == "log_prob")
        for value in values * self.backward:
            value.attach_grad()

        def call():
            return getattr(make(), self.method)(*arguments)

        def with_backward():
            with mx.autograd.record():
                result = call()
            result.backward()

        yield "", with_backward if self.backward else call

    def torch(self, torch):
        name, keyword, _ = LAWS[self.law]
        values = [torch.tensor(x, requires_grad=self.backward) for x in self.parameters()]
        make = maker(getattr(torch.distributions, name), keyword and f"{keyword}s", values)
        method = "rsample" if self.backward and self.method == "sample" else self.method
        arguments = [make().sample()] * (method == "log_prob")

        def call():
            return getattr(make(), method)(*arguments)

        head = torch.ones_like(call())
        yield "", (lambda: torch.autograd.grad(call(), values, head)) if self.backward else call


def maker(kind, keyword, values):
    positional, named = ([], {keyword: values[0]}) if keyword else (values, {})
    return functools.partial(kind, *positional, **named, validate_args=False)


ROWS = {
    f"{law}-{method}{'-backward' * backward}-{label}": Row(law, method, backward, size)
    for law in LAWS
    for method in ("sample", "log_prob")
    for backward in (False, True)
    for label, size in SIZES.items()
    if not (backward and method == "sample" and law in DISCRETE)
}
