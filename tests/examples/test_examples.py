"""Each example runs as a user would run it, and its own report shows that it learned."""

import re

import numpy as np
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


def estimates(name):
    """Each estimate that an example prints, and the exact value beside it."""
    text = report(name)
    return *np.array(re.findall(r"(\S+), exact (\S+)", text), float).T, text


def test_the_greeks_are_those_of_black_and_scholes():
    simulated, exact, _ = estimates("option_greeks")
    np.testing.assert_allclose(exact, [8.0214, 0.5422, 39.6705, 46.2015, 6.2771], rtol=1e-4)
    np.testing.assert_allclose(simulated, exact, rtol=0.02)


def test_the_particle_filter_agrees_with_kalmans():
    (estimated,), (exact,), text = estimates("particle_filter")
    assert abs(estimated - exact) < 0.3
    assert numbers(r"position: (\S+)", text)[0] < 0.1


def test_the_chains_find_the_moments():
    sampled, exact, _ = estimates("hamiltonian_monte_carlo")
    assert len(exact) == 4
    np.testing.assert_allclose(sampled, exact, atol=0.03)


def test_ppo_learns_to_win_with_masked_moves():
    before, after = numbers(r"won: (\d+)% at first, (\d+)% now", report("masked_ppo"))
    assert 40 < before < 60
    assert after > 90


def test_variational_inference_nears_the_exact_posterior():
    (mean, spread, bound), exact, _ = estimates("hierarchical_vi")
    np.testing.assert_allclose(exact, [4.4, 3.6, -31.3], atol=0.05)
    assert abs(mean - exact[0]) < 0.3
    assert 0.7 * exact[1] < spread < exact[1]  # A normal guide falls short of the long tail.
    assert exact[2] - 0.4 < bound < exact[2]
