"""Whatever the draft, each verified token has the target's law."""

import numpy as np
import pytest
from exact import assert_counts
from index_reference import filtered_scores, packed, softmax

import mxsample as mx
from mxsample import nd

verify_draft, KEY = nd.random.verify_draft, mx.random.key(0)
SEQUENCES, CLASSES = 60_000, 5


@pytest.mark.parametrize("has_probs", [True, False], ids=["drawn", "chosen"])
@pytest.mark.parametrize("options", [{}, {"temperature": 0.7, "top_k": 4, "top_p": 0.9}], ids=str)
def test_whole_sequences_have_the_targets_law(options, has_probs):
    """Both models are Markov chains. A sequence that stops early is finished by the target."""
    rng = np.random.default_rng(1)
    logits = rng.standard_normal((CLASSES, CLASSES), np.float32)
    law, guesses = (
        softmax(filtered_scores(logits, **options)),
        np.float32(softmax(logits + rng.normal(size=logits.shape))),
    )

    def follow(shares, tokens):
        return (shares[tokens].cumsum(1)[:, :-1] < rng.random((len(tokens), 1))).sum(1)

    chain = np.zeros((SEQUENCES, 3), int)
    for place in (1, 2):
        chain[:, place] = follow(guesses, chain[:, place - 1]) if has_probs else guesses.argmax(1)[chain[:, place - 1]]
    draft = chain[:, 1:].copy()
    draft[::7, 1] = -1
    probs = 3 * guesses[chain[:, :2]] if has_probs else None
    tokens, accepted = (
        x.asnumpy() for x in verify_draft(draft, logits=logits[chain], draft_probs=probs, key=KEY, **options)
    )
    assert set(accepted) == {0, 1, 2}
    np.testing.assert_array_equal(tokens >= 0, np.arange(3) <= accepted[:, None])
    assert (tokens[:, :2] == draft)[np.arange(2) < accepted[:, None]].all()
    expected = np.minimum(law[0], guesses[0]).sum() if has_probs else law[0, draft[0, 0]]
    assert_counts(np.bincount(accepted > 0), [1 - expected, expected])
    for place in (1, 2):
        tokens[:, place] = np.where(tokens[:, place] < 0, follow(law, tokens[:, place - 1]), tokens[:, place])
    joint = law[0][:, None, None] * law[:, :, None] * law
    assert_counts(np.bincount(np.ravel_multi_index(tokens.T, joint.shape), minlength=joint.size), joint.ravel())


def test_a_wide_row_with_a_bitmask_has_the_targets_law():
    rng = np.random.default_rng(0)
    logits, allowed = rng.standard_normal(400, np.float32), rng.random(400) < 0.5
    guesses = np.float32(softmax(logits + rng.standard_normal(400)))
    draft = nd.random.categorical(guesses, (20_000, 1), key=mx.random.key(9))
    rows = {"logits": np.tile(logits, (20_000, 2, 1)), "draft_probs": np.tile(guesses, (20_000, 1, 1))}
    tokens, _ = verify_draft(draft, **rows, top_p=0.8, bitmask=packed(allowed), key=KEY)
    law = softmax(filtered_scores(np.where(allowed, logits, -np.inf)[None], top_p=0.8))
    assert_counts(np.bincount(tokens.asnumpy()[:, 0], minlength=400), law)


def test_each_sequence_has_its_own_options():
    logits = np.tile(np.float32([[0, 9, 0], [9, 0, 0], [0, 0, 1]]), (3, 1, 1))
    tokens, accepted = verify_draft([[1, 0], [1, 2], [0, 0]], logits=logits, temperature=[0, 0, 1], top_k=[0, 0, 1])
    assert tokens.tolist() == [[1, 0, 2], [1, 0, -1], [1, -1, -1]] and accepted.tolist() == [2, 1, 0]
    assert verify_draft(np.zeros(0, int), logits=logits[0, :1], temperature=0)[0].tolist() == [1]


def test_bad_input_is_refused_wherever_the_draft_stops():
    logits, probs = np.float32([[[-np.inf, 0, 0]] * 3]), np.float32([[[1, 1, 0]] * 2])
    spoiled = logits.copy()
    spoiled[0, 2, 1] = np.nan
    for changes, message in [
        ({"draft": [[0, 3]]}, r"draft\[0, 1\] is 3.*below 3"),
        ({"draft": [[0, 2]]}, r"draft\[0, 1\] is 2, but must be a class to which draft_probs gives some weight"),
        ({"draft": [[0]]}, r"draft is \(1, 1\), but must be \(1, 2\)"),
        ({"logits": spoiled}, r"logits\[0, 2, 1\] is nan"),
        ({"logits": logits[0, 0]}, "a row for each draft token"),
        ({"draft_probs": probs * np.float32([[1], [0]])}, r"draft_probs\[0, 1, :\] sums to 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            verify_draft(**{"draft": [[0, 1]], "logits": logits, "draft_probs": probs} | changes)
