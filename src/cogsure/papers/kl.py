"""The figures and table of Broomell, Sloman and He (2026), with the paper's numbers beside ours."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cogsure.api.kl_surface import kl_surface
from cogsure.api.power import power
from cogsure.api.sampling_distribution import sampling_distribution
from cogsure.api.sweep import sweep
from cogsure.api.test import test
from cogsure.core.arrays import Seed, generator
from cogsure.io.sources.table import read_table
from cogsure.models.choice.cpt import CPT
from cogsure.models.choice.power_utility import PowerUtility
from cogsure.models.custom.linear import Linear, LinearProduct
from cogsure.models.perception.gcm import GCM
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = tuple[str, str, float, float]

# Kruschke's (1993) eight shapes on equally spaced levels, and each condition's categories.
SHAPES = {"position": [0, 0, 1, 1, 2, 2, 3, 3], "height": [1, 2, 0, 3, 0, 3, 1, 2], "trials": 8}
CATEGORIES = {1: "AAAABBBB", 2: "ABABABAB", 3: "AABABABB", 4: "AAABABBB"}
TYPES = {1: {"w": 0.9, "c": 1.5}, 2: {"w": 0.1, "c": 1.5}, 3: {"w": 0.5, "c": 0.2}}

ESTIMATE = {"alpha": 0.71, "gamma": 0.72, "loss_aversion": 1.35, "sensitivity": 0.08}
NULL = {"alpha": 0.75, "gamma": 1, "loss_aversion": 1, "sensitivity": 0.06}
SIDES = {"gamma": "less", "loss_aversion": "greater"}

_RECONSTRUCTED = (
    "Figures 1 and 2: the paper gives no stimuli. Ours are 100 standard normal pairs with noise 1, "
    "and 100 random pairs of gambles on gains up to 20.",
    "Figures 4 and 5, Table 1: the shapes are on equally spaced levels, with 8 trials each. The "
    "three types are our choice, (w, c) = (0.9, 1.5), (0.1, 1.5) and (0.5, 0.2); the paper's "
    "values were not to hand, only which two cells have low power.",
    "The paper does not say which rejection region its power uses, so both are given.",
)


@dataclass(frozen=True, eq=False, repr=False)
class KLReproduction(Printable):
    #: A row a number: where it is in the paper, what it is, and the `paper`'s value and `ours`.
    table: pd.DataFrame
    #: What draws each figure, by the ending of its file's name.
    figures: dict[str, Callable[[], "Figure"]]

    def plot(self, number: int) -> "Figure":
        """The paper's Figure 1, 2, 4, 5, 6 or 7."""
        return self.figures[f"-{number}"]()

    def printout(self) -> Printout:
        skipped = ["The CPT results and Figures 6 and 7: give pairs (--pairs)."]
        remarks = {
            "Reconstructed": _RECONSTRUCTED,
            "Left out": skipped * ("-6" not in self.figures),
        }
        return Printout("KL sampling distributions", [frame_grid(self.table.round(4))], remarks)


def reproduce_kl(pairs: Any, designs: int, rng: Seed, workers: int) -> KLReproduction:
    from cogsure.papers import kl_figures

    options: dict[str, Any] = {"rng": rng, "workers": workers}
    gambles = None if pairs is None else _first_set(pairs)
    rows, first, second = _introduction(options)
    categories, maps, gcm_rows = _category_learning(options)
    figures: dict[str, Callable[[], Figure]] = {
        "-1": partial(kl_figures.scatter_panels, first),
        "-2": partial(kl_figures.method_panels, second),
        "-4": partial(kl_figures.category_panels, categories),
        "-5": partial(maps.plot, "spearman"),
    }
    rows += gcm_rows
    if gambles is not None:
        rows += _risky_choice(gambles, designs, figures, options)
    return KLReproduction(
        pd.DataFrame(rows, columns=["where", "quantity", "paper", "ours"]), figures
    )


def _introduction(options: dict[str, Any]) -> tuple[list[Row], dict[str, Any], dict[str, Any]]:
    rng = generator(0)
    x = np.linalg.qr(rng.standard_normal((100, 2)))[0] * 10
    outcomes, chances = rng.integers(0, 21, (2, 2, 100)), rng.integers(5, 96, (2, 100)) / 100

    def points(correlation: float, scale: float) -> dict[str, Any]:
        return {"x1": scale * x[:, 0], "x2": x @ [correlation, (1 - correlation**2) ** 0.5]}

    def lotteries(scale: float) -> dict[str, Any]:
        return {
            f"{side}_{name}": values
            for side, (first, second), p in zip("ab", scale * outcomes, chances, strict=True)
            for name, values in {"x1": first, "p1": p, "x2": second, "p2": 1 - p}.items()
        }

    weights = [{"b1": b1, "b2": b2} for b1 in (1, 3) for b2 in (1, 3)]
    utilities = [{"alpha": a, "sensitivity": e} for a in (0.3, 1) for e in (0.2, 1)]
    utility = PowerUtility(bounds={"sensitivity": (1e-3, 5)})
    models: dict[str, Any] = {
        "linear": (Linear(noise=1), partial(points, 0.5), weights),
        "product": (LinearProduct(noise=1), partial(points, 0), weights),
        "power utility": (utility, lotteries, utilities),
    }
    first = {
        f"{name}{label}": [
            sampling_distribution(
                model, design(scale), at, method="refit", n_resamples=1000, **options
            )
            for at in truths
        ]
        for label, scale in (("", 1), (", 10 × the variance", 10**0.5))
        for name, (model, design, truths) in models.items()
    }
    rows: list[Row] = []
    for estimates, paper in zip(first["power utility"], (0.59, 0.30), strict=False):
        what = f"mean alpha at alpha 0.3, sensitivity {estimates.estimate['sensitivity']:g}"
        rows.append(("Figure 1", what, paper, estimates.mean()["alpha"]))
    second = {}
    for name, at in (("linear", weights[0]), ("power utility", utilities[2])):
        given = (models[name][0], models[name][1](1), at)
        found = {
            method: sampling_distribution(*given, method=method, n_resamples=20_000, **options)
            for method in ("fisher", "kl", "refit")
        }
        grid = {key: np.linspace(*ends, 40) for key, ends in found["refit"].interval(0.995).items()}
        second[name] = (kl_surface(*given, grid).table, found)
        for method in ("fisher", "kl"):
            gap = max(found[method].distance(found["refit"]).values())
            rows.append(("Figure 2", f"{name}: gap of {method} to refits", np.nan, gap))
    return rows, first, second


def _category_learning(options: dict[str, Any]) -> tuple[dict[str, Any], Any, list[Row]]:
    model, centre = GCM(["position", "height"]), {"w": 0.5, "c": 1}
    designs = {
        f"condition {number}": pd.DataFrame(SHAPES | {"category": list(labels)})
        for number, labels in CATEGORIES.items()
    }
    found = {
        name: (design, sampling_distribution(model, design, centre, **options))
        for name, design in designs.items()
    }
    rows: list[Row] = [
        ("Figure 4", f"{name}: rho of w and c", np.nan, distribution.dependence()[0, 1])
        for name, (_, distribution) in found.items()
    ]
    grid = {"w": np.linspace(0.2, 0.8, 13).tolist(), "c": np.linspace(0.2, 2, 13).tolist()}
    for label, method in ((" by plain KL", "kl-plain"), ("", "auto")):
        maps = sweep(
            model, dict(list(designs.items())[:2]), centre, over=grid, method=method, **options
        )
        rho = maps.table.query("measure == 'spearman'").groupby("design").value
        first, second = (part.to_numpy() for _, part in rho)
        what = f"share of points with rho of opposite sign{label}"
        rows.append(("Figure 5", what, 1, np.mean(first * second < 0)))
    for (name, design), (one, other) in product(designs.items(), combinations(TYPES, 2)):
        # Power depends on which type is the null; the paper averages the two.
        both = [
            power(model, design, TYPES[true], null=TYPES[null], n_resamples=4000, **options).power
            for null, true in ((one, other), (other, one))
        ]
        what = f"{name}: power, type {one} against {other}"
        rows.append(("Table 1", what, np.nan, float(np.mean(both))))
    return found, maps, rows


def _first_set(pairs: Any) -> Any:
    """The public file has both of the study's sets of 138 pairs; the paper uses the first."""
    table = read_table(pairs)
    if (header := table.find("set")) is None:
        return pairs
    keep = table.numbers(header).values == 1
    return {
        name: table.numbers(name).values[keep]
        for name in table.names
        if name.lower()[:2] in ("a_", "b_")
    }


def _risky_choice(
    gambles: Any, designs: int, figures: dict[str, Callable[[], "Figure"]], options: dict[str, Any]
) -> list[Row]:
    given = (CPT(), gambles)
    directional = partial(test, *given, ESTIMATE, alternative=SIDES, n_resamples=50_000, **options)
    tested, plain = directional(null=NULL), directional(null=NULL, method="kl-plain")
    searched = directional(null={name: NULL[name] for name in SIDES})
    rho = tested.distribution.dependence()[0, 3]
    rows: list[Row] = [
        ("5.2.2", "directional p at the paper's null", 0.0129, tested.pvalue),
        ("5.2.2", "the same by plain KL", 0.0129, plain.pvalue),
        ("5.2.2", "directional p at the null that our search finds", np.nan, searched.pvalue),
        *(
            ("5.2.2", f"searched null: {name}", NULL[name], searched.null[name])
            for name in NULL
            if name not in SIDES
        ),
        ("Figure 6", "rho of alpha and sensitivity", np.nan, rho),
    ]
    run = partial(power, *given, ESTIMATE, null=NULL, parameters=list(SIDES), **options)
    for region, alternative in (("two-sided", "two-sided"), ("directional", SIDES)):
        for label, method in (("", "auto"), (" by plain KL", "kl-plain")):
            rate = run(alternative=alternative, method=method).power
            what = f"{region} power{label} (the paper has .55 and .46)"
            rows.append(("5.2.2 and 5.2.3", what, 0.46, rate))
    resampled = run(resample=designs)
    summary = resampled.table.power.agg(["min", "mean", "median", "max"])
    rows += [
        ("Figure 7", f"{name} two-sided power of {designs} resampled designs", paper, value)
        for (name, value), paper in zip(summary.items(), (0.29, 0.46, 0.46, 0.61), strict=True)
    ]
    figures |= {"-6": tested.plot, "-7": resampled.plot}
    return rows
