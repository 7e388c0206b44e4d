import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import norm

import cogsure as cs
from cogsure.live.stopping import FIRST_LOOK, confidence_sequence

SDT = {"d_prime": np.array([1.5]), "criterion": np.array([0.2])}
NORMAL = cs.Distribution.from_draws({"z": ndtri((np.arange(1000) + 0.5) / 1000)})


def run(rule, rng, cap=120):
    live = cs.Live(cs.SDT(), stop=[cs.Cap(cap), rule])
    for signal, response in zip(*cs.SDT().simulate(rng, cap, SDT).values(), strict=True):
        live.add(signal=signal, response=response)
        if live.done:
            break
    return live.stopped()


def test_the_sequence_holds_over_a_long_random_walk_where_plain_intervals_do_not():
    n = np.arange(1, 3001)
    reach = [confidence_sequence(NORMAL, size, 0.05)["z"][1] for size in n]
    z = abs(np.random.default_rng(0).normal(size=(1500, n.size)).cumsum(1)) / np.sqrt(n)
    assert 0.02 < (z > reach).any(1).mean() < 0.055
    assert (z > 1.96)[:, 30:].any(1).mean() > 0.3


@pytest.mark.parametrize("n", [30, 200, 5000])
def test_a_threshold_is_passed_where_the_mixtures_likelihood_ratio_is_two_over_the_error_rate(n):
    z = cs.Threshold("z", -9, 0.02).look(NORMAL, n, n).interval["z"][1]
    ratio = norm.pdf(z, scale=np.sqrt(1 + n / 20)) / norm.pdf(z)
    assert ratio == pytest.approx(2 / 0.02, rel=0.03)


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_a_width_makes_up_for_stopping_on_a_normal_samples_variance(level):
    n, rng = np.arange(FIRST_LOOK, 150), np.random.default_rng(0)
    rule, plain = cs.Width("z", 99, level), ndtri((1 + level) / 2)
    widened = np.array([rule.look(NORMAL, size, size).interval["z"][1] for size in n])
    variance = rng.chisquare(1, (40_000, n[-1] - 1)).cumsum(1)[:, n - 2] / (n - 1)

    def coverage(reach):
        # A normal sample's mean is independent of its variances, and so of when it stops.
        half = reach * np.sqrt(variance / n)
        stop = (half <= plain / np.sqrt(60)).argmax(1)
        return np.mean(2 * norm.cdf(plain * np.sqrt(n[stop] / 60)) - 1)

    assert coverage(plain) < level - 0.005
    assert level < coverage(widened) < level + 0.005


def test_a_threshold_at_the_truth_is_seldom_decided():
    rng = np.random.default_rng(0)
    stops = [run(cs.Threshold("d_prime", 1.5), rng) for _ in range(80)]
    assert np.mean([stop.reason != "cap" for stop in stops]) <= 0.05


@pytest.mark.parametrize(("value", "reason"), [(0, "above"), (3.5, "below")])
def test_a_distant_threshold_is_decided(value, reason):
    stop = run(cs.Threshold("d_prime", value), np.random.default_rng(0))
    lower, upper = stop.interval["d_prime"]
    assert stop.reason == reason
    assert lower < 1.5 < upper
    assert not lower < value < upper


def test_intervals_cover_when_stopped_by_their_width():
    rng = np.random.default_rng(0)
    stops = [run(cs.Width("d_prime", 1.5), rng) for _ in range(200)]
    lower, upper = np.transpose([stop.interval["d_prime"] for stop in stops])
    assert (upper - lower <= 1.5).all()
    assert np.mean((lower < 1.5) & (upper > 1.5)) >= 0.92


def test_conditions_stop_apart_and_stay_stopped():
    live = cs.Live(cs.DDM(), conditions=["a", "b"], stop=cs.Cap(2))
    for _ in range(3):
        live.add(condition="a", rt=None, correct=None)
    assert (live.stopped("a").trials, live.stopped("b"), live.done) == (2, None, False)
    while not live.done:
        live.add(condition=live.next_condition())
    assert live.trials == 5


@pytest.mark.parametrize(
    "make", [lambda: cs.Width("a", 0), lambda: cs.Threshold("a", 1, 0.95), lambda: cs.Cap(2.5)]
)
def test_bad_rules_are_refused(make):
    with pytest.raises(cs.InputError):
        make()
