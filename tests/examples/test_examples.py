"""Each example runs as a user would run it, and its own report shows that it learned."""

import re

import pytest
from processes import ROOT, output_of, start_python


def report(name, *arguments):
    return output_of(start_python(ROOT / "examples" / f"{name}.py", *arguments))


def numbers(pattern, text):
    return [float(number) for number in re.search(pattern, text, re.DOTALL).groups()]


def test_the_demo_samples_one_text_twice_and_learns():
    text = report("demo")
    assert "The two texts are the same." in text
    now, began, best = numbers(r"character (\S+)% of the time.*began at (\S+)%.* is (\S+)%", text)
    assert began < best / 4 < 3 * best / 4 < now


def test_the_demo_takes_any_text_file(tmp_path):
    path = tmp_path / "notes with spaces.txt"
    path.write_bytes("héllo wörld 😀\r\n".encode() * 20 + b"\xff")
    assert "The two texts are the same." in report("demo", path)


@pytest.mark.parametrize(("content", "message"), [(None, "cannot read"), ("", "is empty")])
def test_the_demo_explains_a_file_that_it_cannot_use(tmp_path, content, message):
    path = tmp_path / "text"
    if content is not None:
        path.write_text(content)
    with pytest.raises(AssertionError, match=f"(?s)status 2.*{message}"):
        report("demo", path)


def test_reinforce_finds_the_way():
    before, after = numbers(r"goal: (\S+) at first, (\S+) now", report("reinforce"))
    assert before > 50
    assert after < 16


def test_scheduled_sampling_learns_the_months():
    before, after = numbers(r"Before, (\d+)%.*After, (\d+)%", report("scheduled_sampling"))
    assert before < 10
    assert after > 80


def test_seqgan_learns_to_balance_brackets():
    before, after = numbers(r"Before, (\d+)%.*After, (\d+)%", report("seqgan", "--steps", "300"))
    assert before < 10
    assert after > 40


def test_the_vae_learns_its_pictures():
    before, after = numbers(r"picture: (\S+) at first, (\S+) now", report("gumbel_vae", "--steps", "700"))
    assert before > 20
    assert after < 10
