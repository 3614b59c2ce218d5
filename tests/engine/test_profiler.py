import json

import pytest

import mxsample as mx
from mxsample import nd, profiler, sym


@pytest.fixture(autouse=True)
def clean():
    yield
    profiler.stop()
    profiler.dumps(reset=True)
    profiler.set_config()


def counts():
    return {name: row["Count"] for name, row in json.loads(profiler.dumps(format="json"))["Time"]["operator"].items()}


def test_it_counts_calls_only_while_it_runs_even_of_work_prepared_before():
    x = nd.ones(3)
    executor = sym.sqrt(sym.var("x")).bind(mx.cpu(), [x])

    def work():
        nd.exp(x + x), nd.exp(x), executor.forward()

    work()
    profiler.set_state("run")
    work()
    profiler.pause()
    work()
    profiler.resume()
    work()
    profiler.set_state("stop")
    work()
    assert counts() == {"broadcast_add": 2, "exp": 4, "sqrt": 2}
    assert profiler.dumps(sort_by="count").splitlines()[1].split()[:2] == ["exp", "4"]


def test_it_sees_backward_and_fused_steps():
    x = nd.ones(1 << 19)
    executor = sym.sin(sym.sqrt(sym.var("x"))).bind(mx.cpu(), [x])
    x.attach_grad()
    with mx.autograd.record():
        y = nd.negative(x)
    profiler.start()
    y.backward()
    with mx.compile_now():
        executor.forward()
    assert counts().keys() == {"negative", "fused(sqrt, sin)"}


def test_dump_writes_a_chrome_trace_and_stops(tmp_path):
    profiler.set_config(profile_all=True, aggregate_stats=True, filename=tmp_path / "trace.json")
    x = nd.ones(3)
    profiler.start()
    nd.exp(x)
    profiler.dump()
    nd.exp(x)
    (event,) = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert (event["name"], event["ph"], event["args"]["inputs"]) == ("exp", "X", "[float32[3]]")
    assert event["dur"] > 0
    assert counts() == {"exp": 1}


@pytest.mark.parametrize(
    "call",
    [lambda: profiler.set_state("go"), lambda: profiler.set_config(file="x"), lambda: profiler.dumps(sort_by="x")],
)
def test_bad_settings_are_refused(call):
    with pytest.raises(ValueError, match="profiler"):
        call()
