"""Keeping an optimiser's states, and saving them. docs/gluon.md describes the format."""

import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from mxsample import lr_scheduler
from mxsample import ndarray as nd
from mxsample.engine.errors import ArgumentError, ArgumentTypeError
from mxsample.ndarray import NDArray, autograd
from mxsample.ndarray.io import params_format
from mxsample.optimizer.optimizer import Optimizer
from mxsample.optimizer.rules import ByOperator

_VERSION = 1
_NOT_SETTINGS = frozenset({"param_dict", "lr_scheduler", "_attributes", "_index_update_count"})


class Updater:
    """`updater(index, grad, weight)` updates a weight, or lists of them, and keeps their states in `states`."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Any, Any] = {}
        self._unchecked: set[Any] = set()

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        if not isinstance(index, list | tuple):
            index, grad, weight = [index], [grad], [weight]
        states = self.states
        with autograd.pause():
            for key, array in zip(index, weight, strict=True):
                if key not in states:
                    states[key] = self.optimizer.create_state_multi_precision(key, array)
                elif key in self._unchecked:
                    states[key] = _beside(array, states[key])
                    self._unchecked.remove(key)
            self.optimizer.update_multi_precision(index, weight, grad, [states[key] for key in index])

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The states and the counts of updates, and with `dump_optimizer` the optimiser's settings and schedule."""
        optimizer, arrays = self.optimizer, list[NDArray]()
        header = {
            "version": _VERSION,
            "optimizer": type(optimizer).__name__,
            "states": _encode(self.states, arrays),
            "counts": _encode(optimizer._index_update_count, arrays),
            "settings": _settings(optimizer, arrays) if dump_optimizer else {"num_update": optimizer.num_update},
        }
        if dump_optimizer:
            schedule = optimizer.lr_scheduler
            header["schedule"] = schedule and [type(schedule).__name__, _settings(schedule, arrays)]
        file = io.BytesIO()
        params_format.write_header(file, len(arrays) + 1)
        for data in (np.frombuffer(json.dumps(header).encode(), np.uint8), *(array.asnumpy() for array in arrays)):
            params_format.write_array(file, data, params_format.V3)
        params_format.write_names(file, [])
        return file.getvalue()

    def set_states(self, states: bytes) -> None:
        """Resume from a result of `get_states`, which an optimiser of the same class gave."""
        header, arrays = _read(states)
        optimizer = self.optimizer
        try:
            if header["optimizer"] != type(optimizer).__name__:
                raise ArgumentError(f"they are {header['optimizer']!r:.50}'s, not {type(optimizer).__name__}'s")
            saved, counts = (dict(_decode(header[part], arrays)) for part in ("states", "counts"))
            settings = _decoded_settings(header["settings"], arrays)
            schedule, schedule_settings = optimizer.lr_scheduler, {}
            if header.get("schedule"):
                schedule_settings = _decoded_settings(header["schedule"][1], arrays)
                schedule = _schedule_named(header["schedule"][0], schedule)
            if isinstance(optimizer, ByOperator) and optimizer.param_dict:
                _check_fit(saved, optimizer.param_dict)
        except ArgumentError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise ArgumentError(f"the optimiser states are damaged: {error!r:.200}") from None
        if schedule_settings:
            vars(schedule).update(schedule_settings)
        vars(optimizer).update(settings, lr_scheduler=schedule, _index_update_count=counts)
        self.states, self._unchecked = saved, set(saved)


def get_updater(optimizer: Optimizer) -> Updater:
    """A function `updater(index, grad, weight)` that keeps the optimiser's states for the caller."""
    return Updater(optimizer)


def _encode(value: Any, arrays: list[NDArray]) -> Any:
    """A value as JSON. Its arrays are appended to `arrays`, and stand in it as their positions."""
    match value:
        case None | bool() | int() | float() | str():
            return value
        case np.number() | np.bool():
            return value.item()
        case NDArray():
            arrays.append(value)
            return {"array": len(arrays) - 1}
        case list() | tuple():
            return {"list" if isinstance(value, list) else "tuple": [_encode(item, arrays) for item in value]}
        case dict():
            return {"dict": [[_encode(key, arrays), _encode(item, arrays)] for key, item in value.items()]}
    raise ArgumentTypeError(f"a {type(value).__name__} cannot be saved: a state holds arrays, numbers and strings")


def _decode(value: Any, arrays: list[NDArray]) -> Any:
    match value:
        case {"array": position}:
            return arrays[position]
        case {"list": items}:
            return [_decode(item, arrays) for item in items]
        case {"tuple": items}:
            return tuple(_decode(item, arrays) for item in items)
        case {"dict": pairs}:
            return {_decode(key, arrays): _decode(item, arrays) for key, item in pairs}
    return value


def _settings(owner: Any, arrays: list[NDArray]) -> dict[str, Any]:
    """The attributes that are data. The program that loads them supplies the others, such as functions."""
    settings = {}
    for name, value in getattr(owner, "__dict__", {}).items():
        if name not in _NOT_SETTINGS:
            try:
                settings[name] = _encode(value, arrays)
            except ArgumentTypeError:
                continue
    return settings


def _decoded_settings(settings: dict[str, Any], arrays: list[NDArray]) -> dict[str, Any]:
    return {name: _decode(value, arrays) for name, value in settings.items() if name not in _NOT_SETTINGS}


def _schedule_named(name: str, present: Any) -> Any:
    """The schedule that takes the saved settings: the optimiser's own, or else an empty built-in one."""
    if type(present).__name__ == name:
        return present
    built_in = vars(lr_scheduler).get(name)
    if not (isinstance(built_in, type) and issubclass(built_in, lr_scheduler.LRScheduler)):
        raise ArgumentError(f"they were saved with a schedule of class {name!r:.50}: give the optimiser one first")
    return object.__new__(built_in)


def _read(states: bytes) -> tuple[dict[str, Any], list[NDArray]]:
    if states[:1] == b"\x80":
        raise ArgumentError("the states are a pickle, as MXNet writes them, and loading a pickle could run any code")
    arrays = nd.load_frombuffer(states)
    try:
        header = json.loads(arrays[0].asnumpy().tobytes())
        version = header["version"]
    except (LookupError, TypeError, ValueError, RecursionError):
        raise ArgumentError("it holds arrays, but no optimiser states") from None
    if version != _VERSION:
        raise ArgumentError(f"the states have version {version!r:.50}, but only {_VERSION} is known")
    return header, arrays[1:]


def _arrays_in(state: Any) -> Iterator[NDArray]:
    if isinstance(state, NDArray):
        yield state
    for item in state if isinstance(state, list | tuple) else ():
        yield from _arrays_in(item)


def _check_fit(states: dict[Any, Any], params: Any) -> None:
    """Refuse the states of another model."""
    for index, state in states.items():
        if index not in params:
            raise ArgumentError(f"there is a state for parameter {index!r:.50}, but only {len(params)} parameters")
        param = params[index]
        if param._data and (shapes := {array.shape for array in _arrays_in(state)} - {param.shape}):
            raise ArgumentError(f"{param.name!r} has shape {param.shape}, but its saved state has {min(shapes)}")


def _beside(weight: NDArray, state: Any) -> Any:
    """A loaded state on its weight's device, and in its class of array."""
    if isinstance(state, NDArray):
        return state.as_in_context(weight.context)._as_class(type(weight))
    if isinstance(state, dict):
        return {key: _beside(weight, item) for key, item in state.items()}
    return type(state)(_beside(weight, item) for item in state) if isinstance(state, list | tuple) else state
