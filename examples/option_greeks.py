"""The price of a call option and its Greeks by simulation, beside the formulas of Black and Scholes (1973).

The Greeks are the price's derivatives. One backward pass through the simulated paths gives them all.
"""

import math
from statistics import NormalDist

import mxsample as mx
from mxsample import autograd, np, npx

PATHS, DAYS, STRIKE = 200_000, 50, 105.0
MARKET = {"spot": 100.0, "volatility": 0.2, "rate": 0.05, "years": 1.0}
GREEKS = {"delta": "spot", "vega": "volatility", "rho": "rate", "-theta": "years"}


@mx.jit
def price(spot, volatility, rate, years):
    interval = years / DAYS
    drift, spread = (rate - volatility**2 / 2) * interval, volatility * np.sqrt(interval)

    def day(_, prices):
        return [], prices * np.exp(drift + spread * np.random.normal(size=PATHS))

    _, prices = npx.foreach(day, np.arange(DAYS), spot * np.ones(PATHS))
    return np.exp(-rate * years) * np.maximum(prices - STRIKE, 0).mean()


def simulated():
    market = {name: np.array(value) for name, value in MARKET.items()}
    for array in market.values():
        array.attach_grad()
    with autograd.record():
        value = price(**market)
    value.backward()
    return {"price": value.item()} | {greek: market[name].grad.item() for greek, name in GREEKS.items()}


def exact(spot, volatility, rate, years):
    normal, spread = NormalDist(), volatility * math.sqrt(years)
    upper = (math.log(spot / STRIKE) + rate * years) / spread + spread / 2
    paid = STRIKE * math.exp(-rate * years) * normal.cdf(upper - spread)
    vega = spot * normal.pdf(upper) * math.sqrt(years)
    return {
        "price": spot * normal.cdf(upper) - paid,
        "delta": normal.cdf(upper),
        "vega": vega,
        "rho": years * paid,
        "-theta": vega * volatility / (2 * years) + rate * paid,
    }


if __name__ == "__main__":
    mx.random.seed(0)
    formulas = exact(**MARKET)
    for name, value in simulated().items():
        print(f"{name:>6}: simulated {value:.4f}, exact {formulas[name]:.4f}")
