"""What can be asked of any `Distribution`, against closed forms and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import cogsure as cs
from cogsure.distribution import Distribution, Flag, Quantity
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.figures.marginals import overlay_plot

of, approx = Distribution.from_draws, pytest.approx
EVEN = stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000)


def normal(size, count=10_000, seed=0):
    return np.random.default_rng(seed).standard_normal((size, count))


def named(rows):
    return dict(zip("abcdefgh", rows, strict=False))


def ridge(z):
    return named([z[0], np.exp(2 * (-0.95 * z[0] + 0.312 * z[1])), *z[2:]])


def banana(z):
    return named([z[0], z[0] ** 2 + z[1] / 2, *z[2:]])


def cells():
    return cs.bootstrap(cs.DDM(), n=100, accuracy=[0.7, np.nan, 0.9], mean_rt=0.6, var_rt=0.04)


@settings(max_examples=30, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), max_size=12))
def test_whole_weights_act_as_repeats(rows):
    a, b, counts = np.array([(0, 1, 1), (1, 0, 2), *rows]).T
    d = of({"a": a, "b": b}, weights=counts)
    a, b = a.repeat(counts), b.repeat(counts)
    assert d.estimate["a"] == approx(a.mean())
    assert d.sd()["b"] == approx(b.std())
    assert d.moments()[1]["a"] == approx(a.var())
    assert d.covariance() == approx(np.cov(a, b, ddof=0))
    assert d.correlation() == approx(np.corrcoef(a, b))
    assert d.dependence()[0, 1] == approx(stats.spearmanr(a, b).statistic)
    assert d.cdf(a=[-1, 1, 2.5])["a"] == approx([0, np.mean(a <= 1), np.mean(a <= 2.5)])
    for p in (0, 0.25, 0.5, 1):
        assert d.quantile(p)["a"] == np.quantile(a, p, method="inverted_cdf")
    assert sorted(d.sample(len(a), rng=0)["a"]) == sorted(a)
    assert d.distance(of({"a": b}))["a"] == approx(stats.ks_2samp(a, b, method="asymp").statistic)


def test_precision_truth_and_effective_size():
    assert of({"a": [0.0, 1.0]}).quantile(0.3)["a"] == approx(0.1, abs=1e-15)
    d = of({"a": [1, 2, 4], "b": [0, 0, 0]}, weights=[2, 1, 1], truth={"b": 0, "a": 3})
    assert d.effective_size == approx(8 / 3)
    assert d.derive(c=lambda a: a**2).bias() == approx({"c": 5.5 - 9})
    assert d.marginal("b", "a").truth == {"b": 0, "a": 3}
    assert np.isnan(d.dependence()[0, 1])


def test_angles_wrap():
    turn = [Quantity("a", period=2 * np.pi)]
    (z,) = normal(1) / 10
    d = of({"a": 3.1 + z}, parameters=turn, truth={"a": -3.1})
    assert d.bias()["a"] == approx(6.2 - 2 * np.pi, abs=0.005)
    assert d.region().contains({"a": -3.1})
    assert d.distance(of({"a": 3.1 - 2 * np.pi + z}))["a"] < 0.001


def test_many_cells_agree_with_each_alone():
    d = cells()
    last, draws = d.cell(2), np.array([values[2] for values in d.draws.values()])
    assert d.covariance()[2] == approx(np.cov(draws, ddof=0))
    assert d.dependence()[2] == approx(stats.spearmanr(draws.T).statistic)
    assert d.cdf(drift=[1, 2])["drift"][:, 2] == approx(last.cdf(drift=[1, 2])["drift"])
    assert last.region().contains(last.estimate)
    assert d.table.query("cell == 2").lower.tolist() == approx(last.table.lower.tolist())
    for failed in (d.cdf(drift=1), d.distance(d), d.bias()):
        assert np.isnan(failed["drift"]).tolist() == [False, True, False]
    assert np.isnan(d.dependence()[1]).all()


def test_densities_match_closed_forms():
    z, fresh = normal(2), normal(2, 500, seed=1)
    plain, (a, _) = stats.norm.pdf(fresh).prod(0), fresh
    skewed, bent = ridge(fresh), banana(fresh)
    for draws, points, exact, error in [
        (named(z), {"a": a}, stats.norm.pdf(a), 0.04),
        (ridge(z), {"b": skewed["b"]}, stats.lognorm.pdf(skewed["b"], 2), 0.04),
        (ridge(z), skewed, plain / (0.624 * skewed["b"]), 0.06),
        (banana(z), bent, plain * 2, 0.12),
    ]:
        assert np.median(np.abs(of(draws).density(points) / exact - 1)) < error


@pytest.mark.parametrize("law", [ridge, banana])
@pytest.mark.parametrize("size", [2, 4, 8])
@pytest.mark.parametrize("widened", [1, 1.2])
def test_regions_hold_their_mass_on_fresh_draws(law, size, widened):
    z = widened * normal(size)
    weights = None if widened == 1 else np.exp(-(z**2).sum(0) * (1 - widened**-2) / 2)
    region, fresh = of(law(z), weights=weights).region(), law(normal(size, 30_000, seed=1))
    p = region.pvalue(fresh)
    assert np.mean(p > 0.05) == approx(0.95, abs=0.007)
    assert np.mean(p <= 0.01) == approx(0.01, rel=0.25)
    assert (region.contains(fresh) == (p > 1 - 0.95)).all()


def test_regions_are_the_densest():
    z = EVEN
    region = of({"a": z}).region()
    assert region.intervals == [approx((-1.96, 1.96), abs=0.01)]
    assert region.threshold == approx(stats.norm.pdf(1.96), rel=0.05)
    assert of({"a": np.exp(z)}).region().intervals == [approx((0.026, 5.187), rel=0.01, abs=0.02)]
    modes = of({"a": np.append(z, z + 10)}).region().intervals
    assert modes == [approx((-1.96, 1.96), abs=0.15), approx((8.04, 11.96), abs=0.15)]
    joint = of(named(normal(2))).region()
    assert joint.pvalue({"a": [1, 2], "b": 1}) == approx(stats.chi2.sf([2, 5], 2), rel=0.15)
    assert joint.pvalue({"a": [50, np.inf, np.nan], "b": 0}) == approx([0, 0, np.nan], nan_ok=True)


def test_mass_on_a_bound_stays_on_it():
    z = EVEN
    d = of({"a": np.maximum(z, 0)}, parameters=[Quantity("a", lower=0)])
    assert d.mass_on_bounds() == {"a": approx((np.mean(z <= 0), 0))}
    assert d.quantile(0.4)["a"] == 0
    assert d.density({"a": [-0.01, 0.01, 1]}) == approx([0, 0.399, 0.242], rel=0.08)
    assert d.region().intervals == [(0, approx(1.645, abs=0.05))]


def test_discrete_estimates_are_covered():
    k = np.arange(21)
    mass = stats.binom.pmf(k, 20, 0.3)
    d = of({"a": k / 20}, weights=mass, parameters=[Quantity("a", lower=0, upper=1)])
    assert d.interval()["a"] == approx(np.divide(stats.binom.interval(0.95, 20, 0.3), 20))
    assert k[d.region().contains({"a": k / 20})].tolist() == list(range(2, 11))


def test_a_parameter_that_follows_from_others_adds_nothing():
    d = cs.bootstrap(cs.SDT(), hits=70, misses=30, false_alarms=20, correct_rejections=80)
    free = {name: d.estimate[name] for name in d.names[:2]}
    assert d.density(d.estimate) == approx(d.density(free))
    assert d.density(d.estimate | {"threshold": d.estimate["threshold"] + 0.1}) == 0
    assert of({"a": [2, 2]}).region().intervals == [(2, 2)]


def sampled(size):
    draws = ridge(normal(max(size, 2), 2000))
    draws["a"] = np.maximum(draws["a"], -1)
    return DisplayedDistribution.from_draws(
        draws,
        parameters=[Quantity("a", lower=-1), *map(Quantity, list(draws)[1:])],
        truth=dict.fromkeys(draws, 1),
        remarks=("The design is weak.",),
        check=lambda: {Flag("piled", "Add trials."): True},
    ).marginal(*list(draws)[:size])


def test_printout_and_table():
    d = sampled(2)
    a, row = d.draws["a"], d.table.iloc[0]
    assert [row.truth, row.bias, row.sd, row.lower] == approx([1, a.mean() - 1, a.std(), -1])
    assert (row.on_lower, row.notes) == (approx(np.mean(a == -1)), "piled")
    for words in (f"{row.on_lower:.1%}", "rho -0.94", "2,000 draws", "is weak", "Add trials"):
        assert words in repr(d)
    many = cells()
    assert "bias" in repr(replace(many, truth=many.estimate))


def test_figures():
    d = sampled(3)
    panels = d.pairs(mark={"a": 0.5}).axes
    assert [panel.get_xscale() for panel in panels[6:]] == ["linear", "log", "linear"]
    assert panels[1].texts[0].get_text() == f"ρ = {d.dependence()[0, 1]:.2f}"
    assert panels[0].texts[0].get_text() == f"{d.mass_on_bounds()['a'][0]:.1%}"
    assert len(sampled(1).plot().axes) == 1
    x, y = overlay_plot({"one": d, "two": d}, "").axes[2].lines[0].get_data()
    assert y == approx(stats.norm.cdf(x), abs=0.04)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: of({"a": [1, 2], "b": [1]}), "same length"),
        (lambda: of({"a": [1, np.nan]}), "NaN"),
        (lambda: of({"a": [1, 2]}, weights=[1, -1]), "negative"),
        (lambda: of({"a": [1, 2]}, truth={"b": 1}), "truth names"),
        (lambda: sampled(2).cdf(z=1), "Name some of a, b"),
        (lambda: sampled(2).region().contains({"a": 1}), "by name for a, b"),
        (lambda: sampled(2).region().intervals, "region of one"),
        (lambda: sampled(2).region(95), "confidence_level"),
        (lambda: sampled(2).pairs(mark={"a": [1, 2]}), "one number"),
        (lambda: cells().region(), "one cell"),
        (lambda: cells().cell(1).pairs(), "finite draws"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(cs.InputError, match=words):
        call()
