"""The results of `compare_methods` and `kl_surface`: how the approximations behave."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.text.frames import frame_grid
from cogsure.results.text.printout import Printable, Printout

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """Several methods' sampling distributions for one experiment."""

    distributions: dict[str, DisplayedDistribution]
    #: A row a method: its seconds, and for each parameter the largest gap between its marginal
    #: distribution function and that of the refits.
    table: pd.DataFrame

    def plot(self) -> "Figure":
        from cogsure.results.figures.marginals import overlay_plot

        return overlay_plot(self.distributions, "Sampling distributions by method")

    def printout(self) -> Printout:
        noise = 1.36 / self.distributions["refit"].n_draws ** 0.5
        return Printout(
            "Largest gap between each method's distribution function and the refits'",
            [frame_grid(self.table.round(3))],
            {"Error": [f"A gap under {noise:.3f} may be the refits' own noise."]},
        )


@dataclass(frozen=True, eq=False, repr=False)
class KLSurface(Printable):
    """KL divergence over a grid of parameter values."""

    #: A row a node: the parameters, `kl` = KL(truth‖node) and `reverse_kl` = KL(node‖truth).
    table: pd.DataFrame
    truth: dict[str, float]

    def plot(self) -> "Figure":
        """For a grid over one or two parameters."""
        from cogsure.results.figures.plans import surface_plot

        return surface_plot(self.table, list(self.table)[:-2], self.truth)

    def printout(self) -> Printout:
        return Printout(
            "KL divergence from the true parameters (nats)", [frame_grid(self.table)], {}
        )
