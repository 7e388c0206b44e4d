import numpy as np
import pytest
from scipy.special import ndtri

import cogsure as cs
from cogsure.live.stopping import confidence_sequence

SDT = {"d_prime": np.array([1.5]), "criterion": np.array([0.2])}


def run(rule, rng, cap=120):
    live = cs.Live(cs.SDT(), stop=[cs.Cap(cap), rule])
    for signal, response in zip(*cs.SDT().simulate(rng, cap, SDT).values(), strict=True):
        live.add(signal=signal, response=response)
        if live.done:
            break
    return live.stopped()


def test_the_sequence_holds_over_a_long_random_walk_where_plain_intervals_do_not():
    normal = cs.Distribution.from_draws({"z": ndtri((np.arange(1000) + 0.5) / 1000)})
    n = np.arange(1, 3001)
    reach = [confidence_sequence(normal, size, 0.05)["z"][1] for size in n]
    z = abs(np.random.default_rng(0).normal(size=(1500, n.size)).cumsum(1)) / np.sqrt(n)
    assert 0.02 < (z > reach).any(1).mean() < 0.055
    assert (z > 1.96)[:, 30:].any(1).mean() > 0.3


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
