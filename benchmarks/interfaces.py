"""Stand-ins for `mxsample` in a workload's set-up, which send the same draw through another of our interfaces."""

from functools import partial
from types import SimpleNamespace

import numpy as np

from benchmarks.workload import Workload


def through_pytorch(mx):
    import torch

    import mxsample.pytorch as samplers

    def array(values, dtype="float32"):
        return torch.from_numpy(np.array(values, dtype))

    def counts(n, weights, size):
        return samplers.multinomial(n=n, p=weights, shape=size, dtype=torch.int64)

    return SimpleNamespace(
        nd=SimpleNamespace(random=samplers, array=array, ones=torch.ones, arange=partial(torch.arange, 0.0)),
        np=SimpleNamespace(random=SimpleNamespace(multinomial=counts), array=array),
        npx=SimpleNamespace(random=samplers),
    )


def _through(mx, prepare):
    """`prepare(sampler, arguments)` gives a call, which is kept, since a workload always passes the same arguments."""

    class Samplers:
        def __getattr__(self, name):
            prepared = []

            def draw(*arguments, **keywords):
                if not prepared:
                    prepared.append(prepare(name, dict(enumerate(arguments)) | keywords))
                return prepared[0]()

            return vars(self).setdefault(name, draw)

    return SimpleNamespace(nd=SimpleNamespace(random=Samplers(), array=mx.nd.array))


def _call(sampler, given):
    unnamed = [value for name, value in given.items() if isinstance(name, int)]
    return sampler(*unnamed, **{name: value for name, value in given.items() if isinstance(name, str)})


def _arrays_among(mx, given):
    return {name: value for name, value in given.items() if isinstance(value, mx.nd.NDArray)}


def through_graph(mx):
    def bind(name, given):
        arrays = _arrays_among(mx, given)
        variables = {name: mx.sym.var(f"input_{name}") for name in arrays}
        symbol = _call(getattr(mx.sym.random, name), given | variables | {"get_prob": False})
        return symbol.bind(mx.cpu(), {f"input_{name}": array for name, array in arrays.items()}).forward

    return _through(mx, bind)


def through_jit(mx):
    def trace(name, given):
        arrays, sampler = _arrays_among(mx, given), getattr(mx.nd.random, name)
        jitted = mx.jit(lambda *traced: _call(sampler, given | dict(zip(arrays, traced, strict=True))))
        return partial(jitted, *arrays.values())

    return _through(mx, trace)


class Through(Workload):
    """A workload on `interface(mx)`, beside these of its peers."""

    def __init__(self, workload, interface, peers):
        self.description = workload.description
        self.mxsample = lambda mx: workload.mxsample(interface(mx))
        vars(self).update({peer: getattr(workload, peer) for peer in peers if hasattr(workload, peer)})
