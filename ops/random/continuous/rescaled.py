"""The densities of `loc + scale * z`, for the laws of z that have neither parameter, each as one kernel.

They serve the classes of `mx.probability`, and have no samplers of their own.
"""

import dataclasses

from mxsample.engine.kernels.codegen import generate_device_function, listed, numbered, unpack
from mxsample.engine.kernels.precision import real
from mxsample.engine.registry import Example, Values, register
from mxsample.ops.math.elementary import INFINITY, log_finite
from mxsample.ops.random.continuous import beta, powers  # noqa: F401 (they register the laws)
from mxsample.ops.random.continuous.location_scale import LOC, SCALE_PARAMETER
from mxsample.ops.random.declare.densities import log_prob_operator, slope_operator
from mxsample.ops.random.declare.registration import DISTRIBUTIONS
from mxsample.ops.random.distribution import Distribution


def _rescaled(law: Distribution) -> Distribution:
    shapes, slopes = numbered("p", len(law.parameters)), numbered("d", len(law.parameters))
    at_z, is_finite = f"(z, {listed(shapes)})", "(abs(z) < real(INFINITY))"
    possible = f"is_possible{at_z}" if law.is_possible else f"log_density{at_z} > real(-INFINITY)"
    bodies = {
        "log_density": [f"return log_density{at_z} - log_finite(scale) if {is_finite} else real(-INFINITY)"],
        "is_possible": [f"return {is_finite}" + f" & ({possible})" * (law.is_possible is not True)],
        "score": [
            unpack(["by_z", *slopes], f"score{at_z}"),
            "stretch = z * by_z if abs(by_z) < real(INFINITY) else real(0)",
            f"return by_z / scale, {listed(slopes)}-by_z / scale, -(real(1) + stretch) / scale",
        ],
    }
    scope = {role: getattr(law, role) for role in bodies} | {
        "real": real,
        "log_finite": log_finite,
        "INFINITY": INFINITY,
    }
    arguments = ["x", *shapes, "loc", "scale"]
    functions = {
        role: generate_device_function(role, arguments, ["z = (x - loc) / scale", *body], **scope)
        for role, body in bodies.items()
    }
    parameters = (*law.parameters, dataclasses.replace(LOC, example=(-1, 0)), SCALE_PARAMETER)
    return Distribution(f"rescaled_{law.name}", "", parameters, float32_density=law.float32_density, **functions)


for _name in ("standard_cauchy", "standard_t", "weibull", "pareto"):
    _law = _rescaled(DISTRIBUTIONS[_name])
    # Each array would cost the registry's tests a kernel, and the classes' tests check every parameter's gradient.
    _example = Example(Values((3, 4)), **{parameter.name: parameter.example[1] for parameter in _law.parameters})
    register(log_prob_operator(_law, examples=(_example,)))
    register(slope_operator(_law))
