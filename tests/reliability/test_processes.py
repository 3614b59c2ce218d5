"""Process pools, started after the parent has used its own threads."""

import json
import multiprocessing

import pytest
from processes import output_of, start_python

PROGRAM = """
import json, multiprocessing, sys, threading
import mxsample as mx

def draw(key=None):
    return mx.random.randint(0, 2**30, 1_000_000, key=key)[-4:].asnumpy().tolist()

def in_children(context, count):
    results = []
    for _ in range(count):
        with context.Pool(1) as pool:
            results.append(pool.apply(draw))
    return results

def keep_drawing(key, done):
    while not done.is_set():
        draw(key)

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
    keys = mx.random.split(mx.random.key(0), 6)
    report = {"keyed here": [draw(key) for key in keys]}
    done = threading.Event()
    threading.Thread(target=keep_drawing, args=(keys[0], done), daemon=True).start()
    with context.Pool(2) as pool:
        report["keyed there"] = pool.map(draw, list(keys))
        report["unkeyed"] = pool.map(draw, [None] * 6, chunksize=1) + [draw() for _ in range(6)]
    if sys.argv[1] == "fork":
        report["seeded"] = []
        for _ in range(2):
            mx.random.seed(1)
            report["seeded"].append([draw(), *in_children(context, 4), draw()])
        mx.random.seed(1)
        report["childless"] = [draw(), draw()]
    done.set()
    print(json.dumps(report))
"""


def distinct(draws):
    return len(set(map(tuple, draws))) == len(draws)


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_children_repeat_keys_but_never_the_generator(method, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    report = json.loads(output_of(start_python(tmp_path / "program.py", method, OMP_NUM_THREADS=3)))
    assert report["keyed there"] == report["keyed here"]
    assert distinct(report["unkeyed"])
    if method == "fork":
        first, second = report["seeded"]
        assert distinct(first)
        assert first == second
        assert [first[0], first[-1]] == report["childless"]
