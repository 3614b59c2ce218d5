"""Trainer: applies an optimiser to a model's parameters."""

from collections.abc import Iterable, Mapping
from typing import Any

from mxsample.engine.errors import ArgumentError, ArgumentTypeError, UnsupportedError
from mxsample.engine.scope import out_of_scope
from mxsample.gluon.parameter import Parameter
from mxsample.ndarray.files import PathLike, loading, saving
from mxsample.ndarray.tape import mark_of
from mxsample.ndarray.tracing import check_not_traced
from mxsample.optimizer import Optimizer, Updater, create
from mxsample.optimizer.optimizer import MisuseError


class Trainer:
    """Updates `params` from their gradients. `optimizer` is an Optimizer, or a name to go with `optimizer_params`.

    Each parameter is on one device, so the arguments about the kvstore change nothing.
    """

    def __init__(
        self,
        params: Mapping[str, Parameter] | Iterable[Parameter],
        optimizer: str | Optimizer,
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: str | None = "device",
        compression_params: Any = None,
        update_on_kvstore: bool | None = None,
    ) -> None:
        given = list(
            params.values() if isinstance(params, Mapping) else params if isinstance(params, Iterable) else [0]
        )
        if not all(isinstance(param, Parameter) for param in given):
            raise ArgumentTypeError(f"params is {params!r:.100}, but must be a dict or a list of Parameters")
        if kvstore not in (None, False, "device", "local", "nccl"):
            raise UnsupportedError(out_of_scope(f"The kvstore {kvstore!r}"))
        if isinstance(optimizer, Optimizer) and optimizer_params:
            raise ArgumentError("optimizer_params go with an optimiser's name: an Optimizer has its settings already")
        self._params = list(dict.fromkeys(given))
        self._optimizer = optimizer if isinstance(optimizer, Optimizer) else create(optimizer, **optimizer_params or {})
        self._optimizer.param_dict = dict(enumerate(self._params))
        self._scale = self._optimizer.rescale_grad
        self._updater = Updater(self._optimizer)

    @property
    def optimizer(self) -> Optimizer:
        return self._optimizer

    @property
    def learning_rate(self) -> float:
        return self._optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        self._optimizer.set_learning_rate(lr)

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Update each parameter from its gradient divided by `batch_size`.

        A gradient is stale if no backward has reached it since the last step. That is refused, unless
        `ignore_stale_grad` says to leave such parameters as they are.
        """
        check_not_traced("Trainer.step", "call it outside the function")
        if not batch_size > 0:
            raise ArgumentError(f"batch_size is {batch_size}, but must be above 0")
        indices, weights, marks = [], [], []
        for index, param in enumerate(self._params):
            if param._grad_req == "null" or (ignore_stale_grad and param._deferred):
                continue
            weight = param._data[0] if param._data else param.data()
            mark = mark_of(weight)
            if mark is not None and mark.fresh:
                indices.append(index)
                weights.append(weight)
                marks.append(mark)
            elif not ignore_stale_grad:
                raise MisuseError(
                    f"no backward has reached parameter {param.name!r} since the last step: "
                    "if the model leaves it out on purpose, pass ignore_stale_grad=True"
                )
        self._optimizer.rescale_grad = self._scale / float(batch_size)
        self._updater(indices, [mark.gradient for mark in marks], weights)
        for mark in marks:
            mark.fresh = False

    update = step

    def allreduce_grads(self) -> None:
        """Nothing to do on one device."""

    def save_states(self, fname: PathLike) -> None:
        """Save the optimiser's states, counts, settings and schedule. The file holds data, and no code."""
        states = self._updater.get_states(dump_optimizer=True)
        with saving(fname) as file:
            file.write(states)

    def load_states(self, fname: PathLike) -> None:
        """Resume from `save_states` of a Trainer with the same kind of optimiser, and parameters in the same order."""
        with loading(fname) as file:
            self._updater.set_states(file.read())
