"""Continue some prompts with distilgpt2, each with its own seed, as a server would.

It needs `pip install torch transformers`, and downloads the model (350 MB) from Hugging Face on first use.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import mxsample as mx
from mxsample import nd

PROMPTS = ["The oldest bridge in the city", "To make good bread, you", "Scientists have discovered", "She opened the"]


def decode(model, batch, keys, steps, **options):
    """Yield each step's logits, tokens and log-probabilities. A row's tokens depend on its own key alone."""
    tokens, mask = batch["input_ids"], batch["attention_mask"]
    for step in range(steps):
        with torch.no_grad():
            output = model(tokens, attention_mask=mask, position_ids=(mask.cumsum(1) - 1).relu(), logits_to_keep=1)
        logits = nd.from_dlpack(output.logits[:, -1])
        drawn, log_prob = nd.random.categorical(
            logits=logits, **options, dtype="int64", get_prob=True, key=mx.random.fold_in(keys, step)
        )
        yield logits.asnumpy(), drawn.asnumpy(), log_prob.asnumpy()
        tokens = torch.cat([tokens, torch.from_dlpack(drawn)[:, None]], 1)
        mask = torch.cat([mask, torch.ones_like(mask[:, :1])], 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", nargs="*", default=PROMPTS)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name on Hugging Face, or a folder")
    parser.add_argument("--steps", type=int, default=32, help="the most tokens to add to each prompt")
    parser.add_argument("--seed", type=int, default=0, help="of the first prompt; the others count on from it")
    parser.add_argument("--temperature", type=float, default=0.8)
    parser.add_argument("--top-k", type=int)
    parser.add_argument("--top-p", type=float, default=0.9)
    parser.add_argument("--min-p", type=float)
    parser.add_argument("--save-logits", type=Path, metavar="FILE", help="write all rows of logits, for benchmarks")
    given = parser.parse_args()
    if given.steps < 1:
        parser.error("--steps must be 1 or more")

    tokenizer = AutoTokenizer.from_pretrained(given.model, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(given.model, dtype=torch.float32)
    batch = tokenizer([prompt or tokenizer.eos_token for prompt in given.prompts], padding=True, return_tensors="pt")
    keys = mx.random.key([given.seed + row for row in range(len(given.prompts))])
    options = {name: getattr(given, name) for name in ("temperature", "top_k", "top_p", "min_p")}
    logits, tokens, log_probs = map(np.array, zip(*decode(model, batch, keys, given.steps, **options), strict=True))

    for prompt, row, logs in zip(given.prompts, tokens.T.tolist(), log_probs.T, strict=True):
        end = row.index(tokenizer.eos_token_id) + 1 if tokenizer.eos_token_id in row else len(row)
        text = prompt + tokenizer.decode(row[:end], skip_special_tokens=True)
        print(f"{text!r}\n    {end} tokens, log-probability {logs[:end].sum():.1f}")
    if given.save_logits:
        given.save_logits.parent.mkdir(parents=True, exist_ok=True)
        np.save(given.save_logits, logits.reshape(-1, logits.shape[-1]))


if __name__ == "__main__":
    main()
