"""Hamiltonian Monte Carlo (Duane, Kennedy, Pendleton and Roweth, 1987) with many chains, on a banana-shaped density.

In it x is standard normal, and y is normal around x**2 / 2 with deviation 1/2, so its moments are known. Autograd gives
the forces, inside the compiled loop.
"""

import mxsample as mx
from mxsample import autograd, np, npx

CHAINS, STEPS, WARM_UP, LEAPS, STRIDE = 1024, 400, 100, 10, 0.15


def potential(x, y):
    return x**2 / 2 + 2 * (y - x**2 / 2) ** 2


def forces(position):
    position = [coordinate.copy() for coordinate in position]
    for coordinate in position:
        coordinate.attach_grad()
    with autograd.record():
        height = potential(*position)
    return [-slope for slope in autograd.grad(height, position)]


def pushed(values, rates, time):
    return [value + time * rate for value, rate in zip(values, rates, strict=True)]


def energy(position, momentum):
    return potential(*position) + sum(part**2 for part in momentum) / 2


def leapfrog(_, state):
    position, momentum = state
    position = pushed(position, momentum, STRIDE / 2)
    momentum = pushed(momentum, forces(position), STRIDE)
    return [], [pushed(position, momentum, STRIDE / 2), momentum]


def transition(_, position):
    start = [position, [np.random.normal(size=CHAINS) for _ in position]]
    _, end = npx.foreach(leapfrog, np.arange(LEAPS), start)
    accepted = np.log(np.random.uniform(size=CHAINS)) < energy(*start) - energy(*end)
    position = [np.where(accepted, new, old) for new, old in zip(end[0], position, strict=True)]
    return [position, accepted], position


@mx.jit
def sample():
    """The positions of every chain at every step, and whether each move was accepted."""
    return npx.foreach(transition, np.arange(STEPS), [np.zeros(CHAINS), np.zeros(CHAINS)])[0]


if __name__ == "__main__":
    mx.random.seed(0)
    (x, y), accepted = sample()
    x, y = x[WARM_UP:], y[WARM_UP:]
    print(f"Accepted {accepted.mean():.0%} of the moves.")
    moments = {"mean of x": (x.mean(), 0), "variance of x": (x.var(), 1)}
    moments |= {"mean of y": (y.mean(), 0.5), "variance of y": (y.var(), 0.75)}
    for name, (estimate, exact) in moments.items():
        print(f"{name}: sampled {estimate:.3f}, exact {exact:.3f}")
