"""REINFORCE (Williams, 1992): a policy learns its way through a maze from the log-probabilities of its own moves."""

import numpy as np
from command_line import command_line
from tqdm import trange

from mxsample import autograd, gluon, init, nd

MAZE = np.array([list(row) for row in ["#########", "#S..#...#", "#.#.#.#.#", "#.#...#.#", "#...#.#G#", "#########"]])
ARROWS, OFFSETS = "<>^v", np.array([-1, 1, -MAZE.shape[1], MAZE.shape[1]])
CELLS = MAZE.ravel()
START, GOAL = (np.flatnonzero(mark == CELLS)[0] for mark in "SG")
WALKERS, HORIZON = 512, 60


def walk(policy):
    """The log-probability of each walker's whole path, and its number of moves."""
    cells, moves, log_probs = np.full(WALKERS, START), np.zeros(WALKERS), []
    while (cells != GOAL).any() and len(log_probs) < HORIZON:
        walking = cells != GOAL
        action, log_prob = nd.random.categorical(logits=policy(nd.array(cells)), get_prob=True)
        ahead = cells + OFFSETS[action.asnumpy()]
        cells = np.where(walking & (CELLS[ahead] != "#"), ahead, cells)
        moves += walking
        log_probs.append(log_prob * nd.array(walking))
    return nd.add_n(*log_probs), moves


def train(steps):
    policy = gluon.nn.Embedding(len(CELLS), len(ARROWS))  # A score for each move from each cell.
    policy.initialize(init.Zero())
    trainer, history = gluon.Trainer(policy.collect_params(), "adam", {"learning_rate": 0.15}), []
    for _ in (progress := trange(steps, desc="REINFORCE")):
        with autograd.record():
            log_prob, moves = walk(policy)
            loss = log_prob * nd.array((moves - moves.mean()) / (moves.std() + 1e-6))
        loss.backward()
        trainer.step(WALKERS)
        history.append(moves.mean())
        progress.set_postfix(moves=f"{history[-1]:.1f}", refresh=False)
    return policy.weight.data(), history


if __name__ == "__main__":
    scores, history = train(command_line(__doc__, steps=100))
    choices = np.array(list(ARROWS))[scores.asnumpy().argmax(1)].reshape(MAZE.shape)
    print("\n".join(map(" ".join, np.where(np.isin(MAZE, ["#", "G"]), MAZE, choices))))
    print(f"Moves to the goal: {history[0]:.1f} at first, {history[-1]:.1f} now. The shortest way has 13.")
