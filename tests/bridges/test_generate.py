"""`Sampler` in the real transformers' `generate`, on a tiny model with random weights."""

import runpy

import numpy as np
import pytest
import torch
import transformers
from exact import assert_counts
from processes import ROOT
from tokenizers import Tokenizer, models, pre_tokenizers

import mxsample as mx
from mxsample.pytorch import Sampler

VOCABULARY = 40
PROMPTS = torch.tensor([[1, 2, 3], [4, 5, 6], [7, 8, 9]])


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 32, "initializer_range": 0.4}
    config = transformers.GPT2Config(vocab_size=VOCABULARY, bos_token_id=0, eos_token_id=0, pad_token_id=0, **sizes)
    return transformers.GPT2LMHeadModel(config).eval()


def generate(model, prompts=PROMPTS, max_new_tokens=8, do_sample=True, **options):
    mask = torch.ones_like(prompts)
    return model.generate(prompts, attention_mask=mask, max_new_tokens=max_new_tokens, do_sample=do_sample, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"temperature": 0.7, "top_k": 20, "top_p": 0.9, "min_p": 0.05},
        {"top_k": 0, "top_p": 0.6, "repetition_penalty": 3.0, "renormalize_logits": True},
        {"temperature": 2.0, "top_k": 30, "typical_p": 0.7},
    ],
    ids=str,
)
def test_tokens_follow_the_scores_that_transformers_would_draw_from(model, options):
    options = {**options, "max_new_tokens": 1, "return_dict_in_generate": True, "output_scores": True}
    (expected,) = generate(model, PROMPTS[:1], **options).scores
    torch.manual_seed(1)
    ours = generate(model, PROMPTS[:1], custom_generate=Sampler(), num_return_sequences=4000, **options)
    assert type(ours.scores[0]) is torch.Tensor
    torch.testing.assert_close(ours.scores[0][:1], expected)
    assert_counts(np.bincount(ours.sequences[:, -1], minlength=VOCABULARY), expected.softmax(-1).numpy())


def test_seeds_and_generators_repeat_a_run(model):
    def run(seed, **options):
        torch.manual_seed(seed)
        return generate(model, custom_generate=Sampler(**options), temperature=3.0).tolist()

    assert run(0) == run(0) != run(1)
    assert run(2, generator=torch.Generator().manual_seed(0)) == run(0)
    together = run(0, seeds=[5, 6, 7])
    alone = generate(model, PROMPTS[1:2], custom_generate=Sampler(seeds=[6]), temperature=3.0)[0].tolist()
    assert together[1][: len(alone)] == alone
    assert len(set(alone[3:])) > 2


def test_a_streamer_gets_every_token_and_the_end(model):
    class Streamer(list):
        put = list.append

        def end(self):
            self.append("end")

    streamer = Streamer()
    result = generate(model, custom_generate=Sampler(), streamer=streamer)
    assert streamer.pop() == "end"
    assert torch.column_stack(streamer).equal(result)


def test_greedy_decoding_is_unchanged(model):
    assert generate(model, do_sample=False, custom_generate=Sampler()).equal(generate(model, do_sample=False))


def test_what_it_cannot_do_is_refused(model, monkeypatch):
    with pytest.raises(mx.MXNetError, match="beam search"):
        generate(model, custom_generate=Sampler(), num_beams=2)
    with pytest.raises(mx.MXNetError, match="each of 3"):
        generate(model, custom_generate=Sampler(seeds=[1]))

    def other_loop(input_ids, processors, **unused):
        return processors(input_ids, torch.zeros(3, VOCABULARY)).max(-1).indices

    monkeypatch.setattr(model, "_sample", other_loop)
    with pytest.raises(mx.MXNetError, match="did not take"):
        generate(model, custom_generate=Sampler())


def test_the_example_runs(model, tmp_path, monkeypatch, capsys):
    tokenizer = Tokenizer(models.WordLevel({f"w{index}": index for index in range(VOCABULARY)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="w0").save_pretrained(tmp_path)
    model.save_pretrained(tmp_path)
    options = ["--model", str(tmp_path), "--steps", "4", "--save-logits", str(tmp_path / "logits.npy")]
    monkeypatch.setattr("sys.argv", ["decode_text.py", "w1 w2", "w3", *options])
    runpy.run_path(ROOT / "examples/decode_text.py", run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    assert [line[:3] for line in lines] == ["'w1", "'w3", "16 "]
    assert np.load(tmp_path / "logits.npy").shape == (8, VOCABULARY)
