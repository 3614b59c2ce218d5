"""A VAE with categorical latents, trained through Gumbel-softmax draws (Jang et al., 2017; Maddison et al., 2017).

Each picture is a cross: one row and one column of a small grid. The latents must come to say which.
"""

import math

import numpy as np
from tqdm import trange
from training import Adam, Network, command_line

from mxsample import autograd, nd

SIDE, LATENTS, CLASSES, BATCH = 6, 2, 6, 128


def crosses(count):
    rows, columns = (nd.one_hot(nd.random.randint(0, SIDE, count), SIDE) for _ in range(2))
    return nd.maximum(rows.reshape(count, SIDE, 1), columns.reshape(count, 1, SIDE)).reshape(count, -1)


class Autoencoder:
    def __init__(self):
        self.encoder, self.decoder = Network(SIDE**2, 64, LATENTS * CLASSES), Network(LATENTS * CLASSES, 64, SIDE**2)

    def encode(self, pictures):
        return nd.log_softmax(self.encoder(pictures).reshape(-1, LATENTS, CLASSES))

    def decode(self, latents):
        return self.decoder(latents.reshape(-1, LATENTS * CLASSES))

    def loss(self, pictures, temperature, hard=False):
        """The negative evidence lower bound, in nats a picture."""
        log_posterior = self.encode(pictures)
        logits = self.decode(nd.random.gumbel_softmax(log_posterior, temperature, hard=hard))
        reconstruction = (nd.Activation(logits, act_type="softrelu") - pictures * logits).sum()
        divergence = (nd.exp(log_posterior) * (log_posterior + math.log(CLASSES))).sum()
        return (reconstruction + divergence) / len(pictures)

    def evaluate(self):
        return self.loss(crosses(2000), 1.0, hard=True).asscalar()

    def imagine(self, count):
        latents = nd.one_hot(nd.random.randint(0, CLASSES, (count, LATENTS)), CLASSES)
        return self.decode(latents).asnumpy().reshape(count, SIDE, SIDE) > 0


def train(model, steps):
    optimiser = Adam(model.encoder.parameters + model.decoder.parameters, 0.01)
    for step in (progress := trange(steps, desc="Gumbel-softmax VAE")):
        with autograd.record():
            loss = model.loss(crosses(BATCH), temperature=0.3 ** (step / steps), hard=step > steps / 2)
        loss.backward()
        optimiser.step()
        progress.set_postfix(nats=f"{loss.asscalar():.2f}", refresh=False)


if __name__ == "__main__":
    steps = command_line(__doc__, steps=2000)
    model = Autoencoder()
    before = model.evaluate()
    train(model, steps)
    print("Pictures from the prior:")
    for rows in np.where(model.imagine(6), "#", ".").transpose(1, 0, 2):
        print("   ".join(map(" ".join, rows)))
    least = 2 * math.log(SIDE)
    print(f"Nats a picture: {before:.2f} at first, {model.evaluate():.2f} now. No model can go below {least:.2f}.")
