"""Scheduled sampling (Bengio et al., 2015) as one bound graph: an RNN learns to finish the names of the months.

At each letter a coin in the graph chooses between the true letter and the one that the network has just drawn.
"""

import numpy as np
from command_line import command_line
from tqdm import trange

import mxsample as mx
from mxsample import nd, sym

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
ALPHABET = sorted({" ", *"".join(MONTHS)})
LENGTH, GIVEN, HIDDEN, COPIES = 9, 3, 48, 4
WORDS = np.array([[ALPHABET.index(letter) for letter in month.ljust(LENGTH)] for month in MONTHS * COPIES])


def build():
    """The loss, and the letters drawn."""
    truth = sym.split(sym.var("words"), num_outputs=LENGTH, axis=1, squeeze_axis=True)
    teacher = sym.var("teacher", shape=(1,))
    embed, recur, emit = map(sym.var, ("embed_weight", "recur_weight", "emit_weight"))
    hidden, losses, drawn = sym.zeros((len(WORDS), HIDDEN)), [], []
    for place in range(LENGTH - 1):
        letter = truth[place]
        if drawn:
            coin = sym.broadcast_lesser(sym.random.uniform(shape=len(WORDS)), teacher)
            letter = sym.where(coin, letter, drawn[-1])
        memory = sym.FullyConnected(hidden, recur, num_hidden=HIDDEN, no_bias=True)
        hidden = sym.tanh(memory + sym.Embedding(letter, embed, input_dim=len(ALPHABET), output_dim=HIDDEN))
        if place + 1 >= GIVEN:
            logits = sym.FullyConnected(hidden, emit, num_hidden=len(ALPHABET), no_bias=True)
            losses.append(-sym.pick(sym.log_softmax(logits), truth[place + 1]))
            drawn.append(sym.random.categorical(logits=logits, get_prob=False, dtype="float32"))
    return sym.Group([sym.MakeLoss(sym.mean(sym.add_n(*losses))), sym.BlockGrad(sym.stack(*drawn, axis=1))])


def recite(executor):
    """The words as the network finishes them with no teacher, and the share that is right."""
    endings = executor.forward(teacher=nd.zeros(1))[1].asnumpy().astype(int)
    words = ["".join(ALPHABET[code] for code in word).strip() for word in np.hstack([WORDS[:, :GIVEN], endings])]
    return words, (endings == WORDS[:, GIVEN:]).all(1).mean()


def bind():
    net = build()
    requests = {name: "write" for name in net.list_arguments() if name.endswith("weight")}
    executor = net.simple_bind(mx.cpu(), requests, words=WORDS.shape)
    executor.arg_dict["words"][:] = WORDS
    for name in requests:
        mx.init.Normal(0.1)(name, executor.arg_dict[name])
    return executor


def train(executor, steps):
    names = [name for name in executor.arg_dict if name.endswith("weight")]
    weights, gradients = ([arrays[name] for name in names] for arrays in (executor.arg_dict, executor.grad_dict))
    update = mx.optimizer.get_updater(mx.optimizer.Adam(learning_rate=0.01))
    for step in (progress := trange(steps, desc="scheduled sampling")):
        executor.arg_dict["teacher"][:] = 1 - step / steps
        loss = executor.forward(is_train=True)[0]
        executor.backward()
        update(names, gradients, weights)
        progress.set_postfix(loss=f"{loss.asscalar():.3f}", refresh=False)


if __name__ == "__main__":
    steps = command_line(__doc__, steps=500)
    executor = bind()
    before = recite(executor)
    train(executor, steps)
    for title, (words, share) in (("Before", before), ("After", recite(executor))):
        print(f"{title}, {share:.0%} right: {', '.join(words[: len(MONTHS)])}")
