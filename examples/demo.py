"""A tour on a text file: sample from its character transitions, eagerly and through a graph, then train a policy."""

import argparse
from pathlib import Path

import numpy as np
from tqdm import trange

import mxsample as mx
from mxsample import autograd, nd, sym

MOST_CHARACTERS = 2000  # The table of transitions is square, so rarer characters are dropped.


def encode(text):
    """The alphabet, and each character's place in it."""
    points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    counts = np.bincount(points)
    common = np.sort(np.argsort(-counts)[: min(MOST_CHARACTERS, np.count_nonzero(counts))])
    return [chr(point) for point in common], common.searchsorted(points[np.isin(points, common)])


def count_transitions(codes, size):
    # The last character leads to the first, so that every row has some mass.
    return nd.array(np.bincount(codes * size + np.roll(codes, -1), minlength=size**2).reshape(size, size))


def walk_eagerly(counts, start, length):
    token = nd.array([start], dtype="int32")
    for _ in range(length):
        token = nd.random.multinomial(nd.take(counts, token))
        yield token.asscalar()


def walk_in_graph(counts, start, length):
    step = sym.random.multinomial(sym.take(sym.var("counts"), sym.var("token")), get_prob=False)
    token = nd.array([start], dtype="int32")
    executor = step.bind(mx.cpu(), {"counts": counts, "token": token})
    for _ in range(length):
        token[:] = executor.forward()[0]
        yield token.asscalar()


def train_guesser(codes, size, steps=400, batch=2048):
    """REINFORCE: guess the next character, and learn only whether the guess was right. Returns each step's hits."""
    current, following = (nd.array(each, dtype="int32") for each in (codes, np.roll(codes, -1)))
    scores = nd.zeros((size, size))
    scores.attach_grad()
    hits = []
    for _ in trange(steps, desc="REINFORCE", leave=False):
        places = nd.random.randint(0, len(codes), batch)
        with autograd.record():
            policy = nd.softmax(nd.take(scores, nd.take(current, places)))
            guess, log_prob = nd.random.multinomial(policy, get_prob=True)
            reward = (guess == nd.take(following, places)).astype("float32")
            objective = (log_prob * (reward - reward.mean())).sum()
        objective.backward()
        scores += 0.1 * scores.grad
        hits.append(reward.mean().asscalar())
    return hits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=Path(__file__).resolve().parent.parent / "README.md")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    try:
        text = options.file.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        parser.error(f"cannot read {options.file}: {error.strerror}")
    alphabet, codes = encode(text or parser.error(f"{options.file} is empty"))
    counts = count_transitions(codes, len(alphabet))
    print(f"{options.file}: {len(codes):,} characters of {len(alphabet)} kinds.")

    samples = []
    for title, walk in (("nd.random.multinomial", walk_eagerly), ("a bound graph", walk_in_graph)):
        mx.random.seed(options.seed)
        samples.append("".join(alphabet[code] for code in walk(counts, codes[0], 200)))
        print(f"\nSampled through {title}, with seed {options.seed}:\n  {samples[-1]!r}")
    if samples[0] != samples[1]:
        raise SystemExit("\nThe two texts differ.")
    print("\nThe two texts are the same.\n")

    hits = train_guesser(codes, len(alphabet))
    best = counts.max(axis=1).sum().asscalar() / len(codes)
    print(f"A policy trained by REINFORCE guesses the next character {np.mean(hits[-20:]):.1%} of the time.")
    print(f"It began at {hits[0]:.1%}, and the best possible from one character is {best:.1%}.")


if __name__ == "__main__":
    main()
