"""SeqGAN (Yu et al., 2017): an RNN learns to write balanced brackets, taught only by a discriminator.

A token's reward is the discriminator's mean score for several rollouts that finish the sequence from there.
"""

import itertools

import numpy as np
from command_line import command_line
from tqdm import trange

from mxsample import autograd, gluon, init, nd
from mxsample.gluon import nn

LENGTH, HIDDEN, BATCH, ROLLOUTS = 10, 32, 64, 4


def is_balanced(tokens):
    depth = (1 - 2 * tokens).cumsum(-1)
    return (depth.min(-1) >= 0) & (depth[..., -1] == 0)


EVERY_SEQUENCE = np.array(list(itertools.product((0, 1), repeat=LENGTH)))
REAL = EVERY_SEQUENCE[is_balanced(EVERY_SEQUENCE)]


class Generator(nn.Block):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(2, HIDDEN, weight_initializer=init.Normal(0.7))
        self.recur, self.emit = nn.Dense(HIDDEN, use_bias=False), nn.Dense(2, use_bias=False)

    def write(self, state, length):
        """Each of the next tokens, as (token, its log-probability, the state after it)."""
        for _ in range(length):
            token, log_prob = nd.random.categorical(logits=self.emit(state), get_prob=True)
            state = nd.tanh(self.embed(token) + self.recur(state))
            yield token, log_prob, state

    def sample(self, count):
        return nd.stack(*(token for token, _, _ in self.write(nd.ones((count, HIDDEN)) / 4, LENGTH)), axis=1)


def score(discriminator, tokens):
    """The log-odds that each sequence is real."""
    return discriminator(2 * tokens.astype("float32") - 1).reshape(-1)


def reward(generator, discriminator, prefix, state):
    tokens = [nd.tile(token, ROLLOUTS) for token in prefix]
    tokens += [token for token, _, _ in generator.write(nd.tile(state, (ROLLOUTS, 1)), LENGTH - len(prefix))]
    scores = score(discriminator, nd.stack(*tokens, axis=1)).reshape(ROLLOUTS, -1).mean(axis=0)
    return scores - scores.mean()


def train(generator, steps):
    discriminator, real = nn.HybridSequential(), nd.array(REAL)
    discriminator.add(nn.Dense(64, "relu"), nn.Dense(1))
    discriminator.initialize(init.Xavier("gaussian", "in", 1))
    discriminator.hybridize()
    teach_generator = gluon.Trainer(generator.collect_params(), "adam", {"learning_rate": 0.003})
    teach_discriminator = gluon.Trainer(discriminator.collect_params(), "adam", {"learning_rate": 0.02})
    for _ in (progress := trange(steps, desc="SeqGAN")):
        with autograd.record():
            tokens, log_probs, states = zip(*generator.write(nd.ones((BATCH, HIDDEN)) / 4, LENGTH), strict=True)
            with autograd.pause():
                rewards = [reward(generator, discriminator, tokens[: t + 1], states[t]) for t in range(LENGTH)]
                fake = nd.stack(*tokens, axis=1)
            loss = -(nd.stack(*log_probs) * nd.stack(*rewards)).mean()
        loss.backward()
        teach_generator.step(1)

        with autograd.record():
            mistakes = nd.concat(score(discriminator, fake), -score(discriminator, real), dim=0)
            loss = nd.Activation(mistakes, act_type="softrelu").mean()
        loss.backward()
        teach_discriminator.step(1)
        progress.set_postfix(balanced=f"{is_balanced(fake.asnumpy()).mean():.0%}", refresh=False)


def describe(tokens):
    balanced = is_balanced(tokens)
    kinds, some = len(np.unique(tokens[balanced], axis=0)), ["".join("()"[bit] for bit in row) for row in tokens[:5]]
    return f"{balanced.mean():.0%} balanced, {kinds} of the {len(REAL)} kinds: {'  '.join(some)}"


if __name__ == "__main__":
    steps = command_line(__doc__, steps=600)
    generator = Generator()
    generator.initialize(init.Xavier("gaussian", "in", 1))
    before = describe(generator.sample(1000).asnumpy())
    train(generator, steps)
    print(f"Before, {before}\nAfter, {describe(generator.sample(1000).asnumpy())}")
