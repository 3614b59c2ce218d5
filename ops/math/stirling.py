"""The coefficients of Stirling's series and of its derivative, in powers of 1 / x**2.

They reach float64's precision from x = 8 on.
"""

from fractions import Fraction

_NUMBERS = [Fraction(text) for text in ("1/6", "-1/30", "1/42", "-1/30", "5/66", "-691/2730", "7/6", "-3617/510")]

BERNOULLI = tuple(map(float, _NUMBERS))
"""Those of x**3 (trigamma(x) - 1 / x - 1 / (2 x**2)), which are the even Bernoulli numbers."""
DIGAMMA_SERIES = tuple(float(number / (2 * k)) for k, number in enumerate(_NUMBERS, 1))
"""Those of x**2 (log(x) - 1 / (2 x) - digamma(x))."""
LOG_GAMMA_SERIES = tuple(float(number / (2 * k * (2 * k - 1))) for k, number in enumerate(_NUMBERS, 1))
"""Those of x (log(x!) - log(sqrt(2 pi x) (x / e)**x))."""
_EULER_NUMBERS = (1, -5, 61, -1385, 50521, -2702765, 199360981, -19391512145)
HALF_STEP_SERIES = tuple(number / (k * 4 ** (2 * k + 1)) for k, number in enumerate(_EULER_NUMBERS, 1))
"""Those of x**2 log(gamma(x + 3/4) / (gamma(x + 1/4) sqrt(x)))."""
