"""Proximal policy optimisation (Schulman et al., 2017) learns to play Nim, where some moves are illegal.

Players take 1 to 3 stones from one of two heaps, and whoever takes the last wins. A logit of -inf masks a move that
takes more stones than its heap has. The opponent plays at random.
"""

from command_line import command_line
from tqdm import trange

import mxsample as mx
from mxsample import autograd, gluon, init, np
from mxsample.probability import Categorical, kl_divergence

LARGEST, GAMES, EPOCHS, CLIP = 7, 512, 4, 0.2
MOVES = np.array([[1, 0], [2, 0], [3, 0], [0, 1], [0, 2], [0, 3]])


def masked(scores, heaps):
    """A finished game has no legal move, so it is given all of them, and later a weight of 0."""
    is_legal = (heaps[..., None, :] >= MOVES).all(-1) | (heaps.sum(-1, keepdims=True) == 0)
    return Categorical(logit=np.where(is_legal, scores, -np.inf))


def policy(table, heaps):
    return masked(table(heaps[..., 0] * (LARGEST + 1) + heaps[..., 1]), heaps)


def after(heaps, move):
    return np.maximum(heaps - np.take(MOVES, move, 0), 0)


def play(table):
    """For each turn and game, the heaps, the move and its log-probability; and for each game whether it was won."""
    heaps, won, turns = np.random.randint(1, LARGEST + 1, (GAMES, 2)).astype("float32"), np.zeros(GAMES), []
    for _ in range(LARGEST):
        move, log_prob = policy(table, heaps).sample_and_log_prob()
        turns.append((heaps, move, log_prob))
        left = after(heaps, move)
        won += (heaps.sum(-1) > 0) & (left.sum(-1) == 0)
        heaps = after(left, masked(np.zeros(len(MOVES)), left).sample())
    return *map(np.stack, zip(*turns, strict=True)), won


def loss_of(new, heaps, moves, old_log_probs, advantages):
    ratios = np.exp(new.log_prob(moves) - old_log_probs)
    gains = np.minimum(ratios * advantages, np.clip(ratios, 1 - CLIP, 1 + CLIP) * advantages)
    return -((gains + 0.01 * new.entropy()) * (heaps.sum(-1) > 0)).sum()


def train(steps):
    table = gluon.nn.Embedding((LARGEST + 1) ** 2, len(MOVES))  # A score for each move in each position.
    table.initialize(init.Zero())
    trainer, history = gluon.Trainer(table.collect_params(), "adam", {"learning_rate": 0.05}), []
    for _ in (progress := trange(steps, desc="PPO")):
        heaps, moves, log_probs, won = play(table)
        old = policy(table, heaps)
        for _ in range(EPOCHS):
            with autograd.record():
                loss = loss_of(policy(table, heaps), heaps, moves, log_probs, won - won.mean())
            loss.backward()
            trainer.step(GAMES)
        history.append(100 * won.mean().item())
        moved = kl_divergence(old, policy(table, heaps)).mean().item()
        progress.set_postfix(won=f"{history[-1]:.0f}%", kl=f"{moved:.4f}", refresh=False)
    return history


if __name__ == "__main__":
    mx.npx.set_np()
    history = train(command_line(__doc__, steps=80))
    print(f"Games won: {history[0]:.0f}% at first, {history[-1]:.0f}% now.")
