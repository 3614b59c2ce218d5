"""For each constraint, a transformation from unconstrained numbers onto it."""

from collections.abc import Callable
from typing import Any

from mxsample.engine.errors import ArgumentTypeError, UnsupportedError
from mxsample.probability import arrays as xp
from mxsample.probability import constraint, transformation
from mxsample.probability.constraint import Constraint, Range
from mxsample.probability.transformation import AffineTransform, ComposeTransform, ExpTransform, Transformation

Factory = Callable[[Any], Transformation]


class domain_map:
    """A table from classes of constraints to transformations. Call it with a constraint."""

    def __init__(self) -> None:
        self._storage: dict[type, Factory] = {}

    def register(self, constraint: Any, factory: Factory | None = None) -> Any:
        """Let `factory(constraint)` make the transformation for a class of constraints. It is also a decorator."""
        kind = type(constraint) if isinstance(constraint, Constraint) else constraint
        if not (isinstance(kind, type) and issubclass(kind, Constraint)):
            raise ArgumentTypeError(f"constraint is {constraint!r:.100}, but must be a Constraint or a class of them")
        if factory is None:
            return lambda factory: self.register(kind, factory)
        self._storage[kind] = factory
        return factory

    def __call__(self, constraint: Constraint) -> Transformation:
        for kind in type(constraint).__mro__:
            if kind in self._storage:
                return self._storage[kind](constraint)
        raise UnsupportedError(f"no transformation onto {type(constraint).__name__} is registered")


biject_to = domain_map()
"""Bijections, which have a `log_det_jacobian`: for Markov chains and variational inference."""
transform_to = domain_map()
"""The simplest maps, which need not be bijective: for optimisation."""


def _onto_range(target: Range) -> Transformation:
    if target.whole:
        raise UnsupportedError(f"no transformation leads onto the whole numbers of {type(target).__name__}")
    low, high = (
        end if isinstance(end, int | float) else xp.as_np(end) for end in (target.lower_bound, target.upper_bound)
    )
    parts: list[Transformation]
    if isinstance(target, constraint.Real):
        parts = []
    elif isinstance(target, constraint.GreaterThanEq):
        parts = [ExpTransform(), AffineTransform(low, 1)]
    elif isinstance(target, constraint.LessThanEq):
        parts = [ExpTransform(), AffineTransform(high, -1)]
    else:
        parts = [transformation.SigmoidTransform(), AffineTransform(low, high - low)]
    is_plain = target.domain is not None and low == 0 and high in (1, float("inf"))
    made = parts[0] if is_plain else ComposeTransform(parts)
    made.codomain = made.codomain if is_plain else target
    return made


def _of_independent(table: domain_map) -> Factory:
    def factory(target: constraint.Independent) -> Transformation:
        inner = table(target.base_constraint)
        joined = ComposeTransform([inner])
        joined.event_dim, joined.codomain = inner.event_dim + target.reinterpreted_batch_ndims, target
        return joined

    return factory


for _table in (biject_to, transform_to):
    _table.register(Range, _onto_range)
    _table.register(constraint.Independent, _of_independent(_table))
    _table.register(constraint.CorrCholesky, lambda target: transformation.CorrCholeskyTransform())
biject_to.register(constraint.Simplex, lambda target: transformation.StickBreakingTransform())
transform_to.register(constraint.Simplex, lambda target: transformation.SoftmaxTransform())
transform_to.register(constraint.LowerCholesky, lambda target: transformation.LowerCholeskyTransform())
transform_to.register(constraint.PositiveDefinite, lambda target: transformation.PositiveDefiniteTransform())
