"""Add a distribution and an operator from outside the package, test both, and fit the one through the other."""

import math

import mxsample as mx
from mxsample import autograd, nd, sym
from mxsample.extend import (
    EXPONENTIAL,
    POSITIVE,
    REAL,
    Distribution,
    Example,
    Param,
    Parameter,
    Values,
    apply,
    between,
    exp,
    expm1,
    float_type,
    log,
    log1p,
    same_shape,
)

# Kumaraswamy's double bounded law has the CDF 1 - (1 - x^a)^b. These functions are compiled for the cpu and the gpu.


def draw(exponential, a, b):
    return exp(log(-expm1(-exponential / b)) / a)


def derivative(x, a, b):
    """How a draw moves with a and with b. At either end of the support it does not move."""
    power = exp(a * log(x))
    if power <= 0 or power >= 1:
        return 0.0, 0.0
    return -x * log(x) / a, x * (1 - power) * log1p(-power) / (a * b * power)


def log_density(x, a, b):
    if x <= 0 or x >= 1:
        return -math.inf
    return log(a * b) + (a - 1) * log(x) + (b - 1) * log1p(-exp(a * log(x)))


mx.register_distribution(
    Distribution(
        "double_bounded",
        "Draw from Kumaraswamy's law on [0, 1], by inverting its CDF.",
        (Parameter("a", POSITIVE, 1, example=(1, 3)), Parameter("b", POSITIVE, 1, example=(1, 3))),
        draw,
        noise=(EXPONENTIAL,),
        bounds=between(0.0, 1.0, 2),
        excludes_low=True,
        excludes_high=True,
        derivative=derivative,
        log_density=log_density,
    )
)


def softplus(xp, data, beta):
    """A smooth and positive relu: log(1 + exp(beta * data)) / beta."""
    return xp.logaddexp(0, beta * data) / beta


mx.register_op(
    "softplus",
    softplus,
    params=[Param("beta", REAL.where(lambda beta: beta > 0, "above 0"), 1.0, "How sharp the bend is.")],
    infer_shape=same_shape,
    infer_type=float_type,
    gradient=lambda node, heads: heads[0] * apply("sigmoid", node.inputs[0] * node.params.beta),
    elementwise=True,
    examples=[Example(Values((2, 3), -2, 2)), Example(Values((4,), -2, 2), beta=3)],
)


def fit(mean, deviation):
    """Find a and b whose draws have these moments, by gradient descent through the draws."""
    raw, velocity = nd.ones(2), nd.zeros(2)
    raw.attach_grad()
    for _ in range(1000):
        with autograd.record():
            a, b = nd.softplus(raw)
            draws = nd.random.double_bounded(a, b, shape=2000)
            spread = ((draws - draws.mean()) ** 2).mean().sqrt()
            loss = (draws.mean() - mean) ** 2 + (spread - deviation) ** 2
        loss.backward()
        velocity[:] = 0.9 * velocity - 4 * raw.grad
        raw += velocity
    return raw


def main():
    mx.random.seed(0)
    for name in ("softplus", "sample_double_bounded", "random_pdf_double_bounded"):
        mx.test_utils.check_operator(name)
        print(f"{name} passes its contract tests")

    raw = fit(mean=0.3, deviation=0.15)
    a, b = sym.softplus(sym.var("raw")).split(2, axis=0)
    saved = sym.random.double_bounded(a, b, shape=100_000).tojson()
    draws = sym.load_json(saved).eval(raw=raw)[0].asnumpy()
    print(f"a, b = {nd.softplus(raw).asnumpy().round(2)}")
    print(f"the saved graph's draws have mean {draws.mean():.2f} and deviation {draws.std():.2f}")
    try:
        nd.random.double_bounded([1, -2], 1)
    except mx.MXNetError as error:
        print(f"refused: {error}")


if __name__ == "__main__":
    main()
