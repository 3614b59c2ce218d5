"""A VAE with categorical latents, trained through Gumbel-softmax draws (Jang et al., 2017; Maddison et al., 2017).

Each picture is a cross: one row and one column of a small grid. The latents must come to say which.
"""

import math

import numpy as np
from command_line import command_line
from tqdm import trange

from mxsample import autograd, gluon, init, nd
from mxsample.gluon import nn

SIDE, LATENTS, CLASSES, BATCH = 6, 2, 6, 128


def crosses(count):
    rows, columns = (nd.one_hot(nd.random.randint(0, SIDE, count), SIDE) for _ in range(2))
    return nd.maximum(rows.reshape(count, SIDE, 1), columns.reshape(count, 1, SIDE)).reshape(count, -1)


class Autoencoder(nn.Block):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = nn.HybridSequential(), nn.HybridSequential()
        self.encoder.add(nn.Dense(64, "relu"), nn.Dense(LATENTS * CLASSES))
        self.decoder.add(nn.Dense(64, "relu"), nn.Dense(SIDE**2))
        self.pixel_loss = gluon.loss.SigmoidBinaryCrossEntropyLoss(weight=SIDE**2)

    def forward(self, pictures, temperature, hard=False):
        """The negative evidence lower bound of each picture, in nats."""
        log_posterior = nd.log_softmax(self.encoder(pictures).reshape(-1, LATENTS, CLASSES))
        logits = self.decoder(nd.random.gumbel_softmax(log_posterior, temperature, hard=hard))
        divergence = (nd.exp(log_posterior) * (log_posterior + math.log(CLASSES))).sum(axis=(1, 2))
        return self.pixel_loss(logits, pictures) + divergence

    def evaluate(self):
        return self(crosses(2000), 1.0, hard=True).mean().asscalar()

    def imagine(self, count):
        latents = nd.one_hot(nd.random.randint(0, CLASSES, (count, LATENTS)), CLASSES)
        return self.decoder(latents).asnumpy().reshape(count, SIDE, SIDE) > 0


def train(model, steps):
    trainer = gluon.Trainer(model.collect_params(), "adam", {"learning_rate": 0.01})
    for step in (progress := trange(steps, desc="Gumbel-softmax VAE")):
        with autograd.record():
            loss = model(crosses(BATCH), temperature=0.3 ** (step / steps), hard=step > steps / 2)
        loss.backward()
        trainer.step(BATCH)
        progress.set_postfix(nats=f"{loss.mean().asscalar():.2f}", refresh=False)


if __name__ == "__main__":
    steps = command_line(__doc__, steps=2000)
    model = Autoencoder()
    model.initialize(init.Xavier("gaussian", "in", 1))
    model.hybridize()
    before = model.evaluate()
    train(model, steps)
    print("Pictures from the prior:")
    for rows in np.where(model.imagine(6), "#", ".").transpose(1, 0, 2):
        print("   ".join(map(" ".join, rows)))
    least = 2 * math.log(SIDE)
    print(f"Nats a picture: {before:.2f} at first, {model.evaluate():.2f} now. No model can go below {least:.2f}.")
