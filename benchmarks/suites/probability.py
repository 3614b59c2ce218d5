"""Distribution objects beside torch.distributions. PyTorch's checks are switched off, and ours are on."""

import numpy as np

from benchmarks.workload import Workload, between

TITLE = "Distribution objects"
SIZES = {"64": 64, "1M": 1_000_000}
CLASSES = 8
REAL, SIZE, SHAPE = (-1, 1), (0.5, 2), (0.5, 5)

# Our class and PyTorch's, and the range of each parameter. A vector law has an eighth as many rows at a million.
LAWS = {
    "normal": (lambda P, *x: P.Normal(*x), lambda T, *x: T.Normal(*x), [REAL, SIZE]),
    "gamma": (lambda P, *x: P.Gamma(*x), lambda T, *x: T.Gamma(*x), [SHAPE, SIZE]),
    "beta": (lambda P, *x: P.Beta(*x), lambda T, *x: T.Beta(*x), [SHAPE, SHAPE]),
    "student": (lambda P, *x: P.StudentT(*x), lambda T, *x: T.StudentT(*x), [(3, 9), REAL, SIZE]),
    "bernoulli": (lambda P, x: P.Bernoulli(logit=x), lambda T, x: T.Bernoulli(logits=x), [REAL]),
    "poisson": (lambda P, x: P.Poisson(x), lambda T, x: T.Poisson(x), [SHAPE]),
    "categorical": (lambda P, x: P.Categorical(logit=x), lambda T, x: T.Categorical(logits=x), [REAL]),
    "dirichlet": (lambda P, x: P.Dirichlet(x), lambda T, x: T.Dirichlet(x), [SHAPE]),
}
VECTORS, DISCRETE = ("categorical", "dirichlet"), ("bernoulli", "poisson", "categorical")


class Row(Workload):
    """`method` of one object, or with `backward` a new object's method and then the gradients of its parameters."""

    share = 0.3

    def __init__(self, law, method, backward, size):
        self.law, self.method, self.backward = law, method, backward
        self.shape = (size if size < 1000 else size // CLASSES, CLASSES) if law in VECTORS else (size,)
        self.description = f"{'make it, ' * backward}{method}{' and backward' * backward}, parameters of {self.shape}"

    def parameters(self):
        ranges = LAWS[self.law][2]
        return [np.roll(between(*ends, self.shape), place) for place, ends in enumerate(ranges)]

    def mxsample(self, mx):
        make, values = LAWS[self.law][0], list(map(mx.np.array, self.parameters()))
        law = make(mx.probability, *values)
        arguments = [law.sample()] * (self.method == "log_prob")
        for value in values * self.backward:
            value.attach_grad()

        def with_backward():
            with mx.autograd.record():
                result = getattr(make(mx.probability, *values), self.method)(*arguments)
            result.backward()

        yield "", with_backward if self.backward else lambda: getattr(law, self.method)(*arguments)

    def torch(self, torch):
        torch.distributions.Distribution.set_default_validate_args(False)
        make, values = LAWS[self.law][1], [torch.tensor(x, requires_grad=self.backward) for x in self.parameters()]
        law, method = (
            make(torch.distributions, *values),
            "rsample" if self.backward and self.method == "sample" else self.method,
        )
        arguments = [law.sample()] * (method == "log_prob")
        head = torch.ones_like(getattr(law, method)(*arguments)) if self.backward else None

        def with_backward():
            torch.autograd.grad(getattr(make(torch.distributions, *values), method)(*arguments), values, head)

        yield "", with_backward if self.backward else lambda: getattr(law, method)(*arguments)


ROWS = {
    f"{law}-{method}{'-backward' * backward}-{label}": Row(law, method, backward, size)
    for law in LAWS
    for method in ("sample", "log_prob")
    for backward in (False, True)
    for label, size in SIZES.items()
    if not (backward and method == "sample" and law in DISCRETE)
}
