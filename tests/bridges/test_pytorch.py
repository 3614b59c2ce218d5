"""`mxsample.pytorch` under the real PyTorch."""

import inspect

import numpy as np
import pytest
import torch
from exact import assert_counts, assert_mean
from pinned.calls import NAMED
from processes import run_source
from scipy import stats
from torch._dynamo.testing import CompileCounterWithBackend
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

import mxsample as mx
import mxsample.pytorch as mxt
from mxsample import nd
from mxsample.engine.registry import get_op
from mxsample.pytorch.calls import WHOLE_NUMBERS, Function
from mxsample.test_utils.case import Case

DENSITIES = [name for name in dir(mxt) if name.startswith("random_pdf_")]


@pytest.fixture(autouse=True)
def seeded_torch():
    torch.manual_seed(0)


class Operators(TorchDispatchMode):
    """Notes each call of an operator of ours. While it is on, no call takes the direct path."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        if operator.namespace == "mxsample":
            self.calls.append((operator, arguments))
        return operator(*arguments, **(keywords or {}))


def tensors(value):
    return torch.tensor(np.asarray(value)) if isinstance(value, np.ndarray | nd.NDArray) else value


def listed(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def assert_equal(actual, expected):
    torch.testing.assert_close(listed(actual), list(map(tensors, listed(expected))), rtol=0, atol=0, equal_nan=True)


def assert_as_nd(name, ours, arguments, keywords):
    """It gives what `nd` does, directly and as an operator, and the operator's outline is right."""
    expected = ours(*arguments, **keywords)
    arguments, keywords = list(map(tensors, arguments)), {name: tensors(value) for name, value in keywords.items()}
    assert_equal(getattr(mxt, name)(*arguments, **keywords), expected)
    with Operators() as seen:
        assert_equal(getattr(mxt, name)(*arguments, **keywords), expected)
    ((operator, (inputs, sizes, text, _)),) = seen.calls
    outlines = operator([tensor.to("meta") for tensor in inputs], sizes, text, torch.device("meta"))[::-1]
    assert [(each.shape, each.dtype) for each in outlines] == [(e.shape, tensors(e).dtype) for e in listed(expected)]


def test_it_has_every_sampler_with_its_arguments():
    for name in set(dir(nd.random)) - {"Table", "warm_up"}:
        ours = [name for name in inspect.signature(getattr(mxt, name)).parameters if name != "generator"]
        assert ours == list(inspect.signature(getattr(nd.random, name)).parameters)
    assert len(DENSITIES) > 25


@pytest.mark.parametrize("call", [call for call in NAMED if hasattr(mxt, NAMED[call][0])])
def test_a_sampler_gives_what_nd_does_with_the_same_key(call):
    name, arguments, keywords = NAMED[call]
    if "generator" in inspect.signature(getattr(mxt, name)).parameters:
        keywords = {**keywords, "key": mx.random.key(3)}
    assert_as_nd(name, getattr(nd.random, name), arguments, keywords)


@pytest.mark.parametrize("name", DENSITIES)
def test_a_density_gives_what_nd_does(name):
    case = Case(get_op(name), get_op(name).examples[0], mx.cpu(), is_train=False)
    assert_as_nd(name, getattr(nd, name), [], {**case.arrays, "is_log": True})


def positive(*shape, dtype=torch.float64):
    return (torch.rand(shape, dtype=dtype) + 0.5).requires_grad_()


DIFFERENTIABLE = {
    "normal": lambda x, **source: mxt.normal(x, x[0], shape=2, **source),
    "uniform": lambda x, **source: mxt.uniform(-x, 3, **source),
    "randn": lambda x, **source: mxt.randn(2, loc=x, **source),
    "log-probability": lambda x, **source: mxt.categorical(logits=x, temperature=0.7, get_prob=True, **source)[1],
    "gumbel_softmax": lambda x, **source: mxt.gumbel_softmax(x, x[0, 0], **source),
    "choice": lambda x, **source: mxt.choice(x, 3, **source),
    "density": lambda x, **source: mxt.random_pdf_gamma(x, x[:, 0], x[:, 1], is_log=True),
}


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients_match_finite_differences(name):
    key = mxt.key(1)
    assert torch.autograd.gradcheck(lambda x: DIFFERENTIABLE[name](x, key=key), positive(2, 3))
    with Operators():
        assert torch.autograd.gradcheck(lambda x: DIFFERENTIABLE[name](x, key=key), positive(2, 3))


def test_a_whole_draw_has_a_gradient_of_zero():
    rate = positive(1000)
    mxt.poisson(rate).sum().backward()
    assert not rate.grad.any()


def test_an_implicit_gradient_has_the_right_mean():
    alpha = torch.full((20_000,), 0.7, requires_grad=True)
    mxt.gamma(alpha, 2).sum().backward()
    assert_mean(alpha.grad.numpy(), 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda: mxt.dirichlet(positive(2, 3), shape=2),
        lambda: mxt.categorical(logits=positive(2, 3, dtype=torch.bfloat16), top_k=2, get_prob=True),
        lambda: mxt.normal(positive(3, dtype=torch.bfloat16), 2),
        lambda: mxt.randint(0, 9, (2, 3), dtype=torch.int64),
        lambda: mxt.uniform(out=torch.empty(4)),
    ],
)
def test_operators_pass_opcheck(call):
    with Operators() as seen:
        call()
    torch.library.opcheck(*seen.calls[0])


def program(x, scale):
    draws = mxt.beta(x, scale) + mxt.randn(x.shape[0], 1) + mxt.uniform(shape=x.shape, dtype=x.dtype)
    index, log_prob = mxt.categorical(logits=draws, top_k=3, get_prob=True, dtype=torch.int64)
    return (log_prob * index).sum()


def value_and_gradient(function, rows):
    torch.manual_seed(rows)
    x = positive(rows, 5)
    result = function(x, 2.0)
    return result, torch.autograd.grad(result, x)[0]


def test_one_whole_graph_serves_every_size_and_draws_as_eager_code_does():
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(program, fullgraph=True, backend=counter)
    for rows in (3, 4, 6, 9):
        assert_equal(value_and_gradient(compiled, rows), value_and_gradient(program, rows))
    assert counter.frame_count == 2  # The first has fixed sizes.
    x = positive(9, 5)
    assert compiled(x, 2.0) != compiled(x, 2.0)


@pytest.mark.parametrize("use_reentrant", [True, False])
def test_a_checkpoint_draws_the_same_again(use_reentrant):
    def gradient(function):
        torch.manual_seed(1)
        x = positive(4, 5)
        function(x, 2.0).backward()
        return x.grad

    assert_equal(gradient(lambda *both: checkpoint(program, *both, use_reentrant=use_reentrant)), gradient(program))


def test_backward_draws_again_only_if_it_must(monkeypatch):
    x, key, calls, call = positive(4, 5), mxt.key(0), [], Function.call
    monkeypatch.setattr(Function, "call", lambda *arguments: calls.append(None) or call(*arguments))
    draws = mxt.gamma(x, key=key)
    (first,) = torch.autograd.grad(draws.sum(), x, retain_graph=True)
    assert len(calls) == 1
    assert_equal(torch.autograd.grad(draws.sum(), x)[0], first)
    assert_equal(torch.autograd.grad(mxt.gamma(x, key=key).add_(1).sum(), x)[0], first)
    assert len(calls) == 4
    draws = mxt.gamma(x)
    with torch.no_grad():
        x.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        draws.sum().backward()


def test_keys_come_from_pytorchs_generators():
    before, generator = mx.random.get_state(), torch.Generator().manual_seed(0)
    first, second = mxt.normal(shape=4), mxt.normal(shape=4)
    assert not first.equal(second)
    state = torch.get_rng_state()
    assert_equal(mxt.normal(shape=4, generator=generator), first)
    assert_equal(mxt.normal(shape=4, generator=generator, device="cpu"), second)
    assert torch.get_rng_state().equal(state)
    assert mx.random.get_state() == before


class Draws(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return mxt.normal(shape=1).item()


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning", "ignore:os.fork:RuntimeWarning")
def test_workers_and_epochs_differ_but_follow_the_seed():
    def two_epochs():
        torch.manual_seed(0)
        loader = torch.utils.data.DataLoader(Draws(), None, num_workers=2, multiprocessing_context="fork")
        return [*loader, *loader]

    Draws()[0]
    draws = two_epochs()
    assert len(set(draws)) == 8
    assert two_epochs() == draws


@pytest.mark.parametrize("out", [torch.zeros(3, 4), torch.zeros(4, 3).T, torch.zeros(3, 4, dtype=torch.bfloat16)])
def test_out_is_written_in_place_and_autograd_is_told(out):
    key, product = mxt.key(0), (positive(3, 4, dtype=out.dtype) * out).sum()
    assert mxt.normal(out=out, key=key) is out
    assert_equal(out, mxt.normal(shape=(3, 4), dtype=out.dtype, key=key))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    before = out.clone()
    with pytest.raises(ValueError, match="scale"):
        mxt.normal(0, -1, out=out)
    assert_equal(out, before)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_draws_have_the_dtype_of_their_parameters(dtype):
    for x in (torch.ones(2, 3, dtype=dtype), positive(2, 3, dtype=dtype)):
        draws = [
            mxt.normal(x, torch.tensor(2.0)),
            mxt.poisson(x),
            mxt.dirichlet(x),
            mxt.normal_like(x),
            mxt.shuffle(x.detach()),
        ]
        assert {each.dtype for each in draws} == {dtype}
        assert mxt.normal(x, 1, None, torch.float32).dtype == torch.float32
        assert mxt.categorical(x).dtype == torch.int32


def test_any_layout_is_read():
    logits, key = torch.randn(5, 3, 7), mxt.key(0)
    for view in (logits[:, -1], logits.permute(2, 0, 1), logits[0, 0].expand(4, 7), logits[:0]):
        with torch.inference_mode():
            assert_equal(mxt.categorical(logits=view, key=key), nd.random.categorical(logits=view.numpy(), key=key))


def test_bfloat16_logits_are_drawn_from_exactly():
    logits = torch.randn(50).bfloat16()
    drawn, log_prob = mxt.categorical(logits=logits, shape=20_000, get_prob=True)
    assert_counts(np.bincount(drawn, minlength=50), logits.double().softmax(0).numpy())
    torch.testing.assert_close(log_prob, logits.float().log_softmax(0)[drawn])
    assert (mxt.multinomial(1001, logits.softmax(0), shape=9).sum(1) == 1001).all()
    with pytest.raises(mx.MXNetError, match="dtype"):
        mxt.categorical(logits=logits, dtype=torch.bfloat16)


def test_bfloat16_draws_stay_within_the_support():
    high = torch.tensor([1, 0.3], dtype=torch.float64)
    assert (mxt.uniform(0.1, high, 5000, torch.bfloat16) < high[:, None]).all()
    assert mxt.uniform(0.1, 1, 5000, torch.bfloat16).double().min() >= 0.1
    assert mxt.uniform_like(torch.zeros(5000).bfloat16()).max() == 1 - 2**-8
    draws = mxt.beta(torch.tensor(0.1).bfloat16(), 0.1, 5000)
    assert draws.dtype == torch.bfloat16
    assert np.isfinite(stats.beta(0.1, 0.1).logpdf(draws.double())).all()


def test_every_bounded_law_can_be_rounded_to_bfloat16():
    for name, arguments, keywords in NAMED.values():
        if "shape" in keywords and name not in WHOLE_NUMBERS and hasattr(mxt, name):
            options = {**keywords, "key": mxt.key(0)}
            exact = getattr(mxt, name)(*arguments, **options | {"dtype": torch.float32})
            rounded = getattr(mxt, name)(*arguments, **options | {"dtype": torch.bfloat16})
            torch.testing.assert_close(rounded, exact.bfloat16())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mxt.normal(0, torch.tensor([1.0, -1.0])), r"\[1\] is -1"),
        (lambda: mxt.normal(0, -positive(1)), r"\[0\] is -"),
        (lambda: mxt.normal(torch.zeros(2, dtype=torch.complex64)), "not a supported dtype"),
        (lambda: mxt.normal(positive(2), out=torch.zeros(2, dtype=torch.float64)), "out= has no gradient"),
        (lambda: mxt.normal(out=np.zeros(2)), "out must be a tensor"),
        (lambda: mxt.normal(key=mxt.key(0), generator=torch.Generator()), "no use beside key"),
        (lambda: mxt.normal(torch.zeros(2), torch.ones(2, device="meta")), "scale is on meta"),
        (lambda: mxt.normal([positive(), positive()]).sum().backward(), "torch.stack"),
    ],
)
def test_bad_calls_are_refused(call, message):
    with pytest.raises(mx.MXNetError, match=message):
        call()


def test_a_derivative_that_it_lacks_is_never_a_silent_zero():
    x = positive(2)
    (gradient,) = torch.autograd.grad(mxt.lognormal(x).sum(), x, create_graph=True)
    with pytest.raises(mx.MXNetError, match="differentiated again"):
        (gradient + x).sum().backward()
    with forward_ad.dual_level(), pytest.raises(mx.MXNetError, match="forward-mode"):
        mxt.normal(forward_ad.make_dual(x.detach(), torch.ones_like(x)))


def test_a_law_that_is_registered_later_appears_with_its_gradient():
    source = """
        import sys, torch
        import mxsample as mx, mxsample.pytorch as mxt
        from mxsample.extend import POSITIVE, Distribution, Parameter

        def draw(uniform, width):
            return width * uniform

        def slope(x, width):
            return x / width

        parameters = (Parameter("width", POSITIVE),)
        mx.register_distribution(Distribution("up_to", "Draw.", parameters, draw, derivative=slope))
        width = torch.ones(1, requires_grad=True)
        drawn = mxt.up_to(width)
        drawn.backward()
        print(width.grad.allclose(drawn), "transformers" in sys.modules)
    """
    assert run_source(source).split() == ["True", "False"]
