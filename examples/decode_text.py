"""Continue some prompts with distilgpt2 through transformers' `generate`, and time its own sampler beside ours.

It needs `pip install torch transformers`, and downloads the model (350 MB) from Hugging Face on first use.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from mxsample.pytorch import Sampler

PROMPTS = ["The oldest bridge in the city", "To make good bread, you", "Scientists have discovered", "She opened the"]


def tokens_a_second(generate, **options):
    start = time.perf_counter()
    result = generate(**options)
    return result, result.numel() / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompts", nargs="*", default=PROMPTS)
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a name on Hugging Face, or a folder")
    parser.add_argument("--copies", type=int, default=8, help="the continuations of each prompt; the first is shown")
    parser.add_argument("--steps", type=int, default=32, help="the most tokens to add to each prompt")
    parser.add_argument("--seed", type=int, default=0, help="of the first continuation; the others count on from it")
    parser.add_argument("--temperature", type=float, default=0.8)
    parser.add_argument("--top-k", type=int, default=0, help="0 is off")
    parser.add_argument("--top-p", type=float, default=0.9)
    parser.add_argument("--min-p", type=float)
    parser.add_argument("--save-logits", type=Path, metavar="FILE", help="write rows of logits, for benchmarks")
    given = parser.parse_args()
    if min(given.steps, given.copies) < 1:
        parser.error("--steps and --copies must be 1 or more")

    tokenizer = AutoTokenizer.from_pretrained(given.model, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(given.model, dtype=torch.float32)
    batch = tokenizer([prompt or tokenizer.eos_token for prompt in given.prompts], padding=True, return_tensors="pt")
    options = {name: getattr(given, name) for name in ("temperature", "top_k", "top_p", "min_p")}
    options |= {"do_sample": True, "num_return_sequences": given.copies, "pad_token_id": tokenizer.eos_token_id}
    sampler = Sampler(seeds=range(given.seed, given.seed + len(given.prompts) * given.copies))

    def generate(steps=given.steps, **more):  # It keeps a KV cache, so each step feeds the model one token a sequence.
        return model.generate(**batch, **options, max_new_tokens=steps, **more)[:, batch["input_ids"].shape[1] :]

    generate(1, custom_generate=sampler)  # The first draw loads or compiles its kernels.
    tokens, ours = tokens_a_second(generate, custom_generate=sampler)
    _, stock = tokens_a_second(generate)

    for prompt, row in zip(given.prompts, tokens[:: given.copies], strict=True):
        print(repr(prompt + tokenizer.decode(row, skip_special_tokens=True)))
    print(f"{len(tokens)} sequences: {ours:.0f} tokens a second, against {stock:.0f} with transformers' own sampler")
    if given.save_logits:
        given.save_logits.parent.mkdir(parents=True, exist_ok=True)
        with torch.no_grad():
            np.save(given.save_logits, model(tokens[:: given.copies]).logits.flatten(0, 1).numpy())


if __name__ == "__main__":
    main()
