"""A learned model as `learn` returns it."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from cogsure.core.arrays import Seed, whole
from cogsure.core.errors import CogsureWarning, InputError
from cogsure.distribution import Flags
from cogsure.engines.estimates import N_RESAMPLES
from cogsure.engines.ez import bootstrap as engine
from cogsure.engines.learned.learn import HeldOut
from cogsure.engines.learned.model import ON_BOUND, Learned
from cogsure.engines.learned.validation import Reliance
from cogsure.models.base.ez import Named
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.text.printout import Printable, Printout

if TYPE_CHECKING:
    from cogsure.results.learned.validation import Validation


@dataclass(frozen=True, eq=False, repr=False)
class LearnedModel(Learned, Printable):
    """What `learn` gives: an EZ model, which prints as its `validation`."""

    held_out: HeldOut

    def distribution(
        self,
        data: Any,
        *,
        n: int | None = None,
        n_resamples: int = N_RESAMPLES,
        rng: Seed = None,
    ) -> DisplayedDistribution:
        """The distribution of the parameters, from one data set as the simulator gives them.

        `n` is needed only if the data are not a row a trial and a range of trials was learned.
        Flagged data give a `CogsureWarning` and `notes`, with NaN if they cannot be estimated.
        """
        form, (fewest, most) = self.pilot.form, self.box.trials
        if form is None and n is None and fewest < most:
            raise InputError("These data do not show their number of trials; give n=.")
        try:
            count = most
            if form:
                columns = form.split(data)
                (count,), data = {len(column) for column in columns}, form.join(columns)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)
                values = self.simulator.summary_values(data).reshape(len(self.pilot.names))
        except Exception as error:
            raise InputError(
                f"Cannot summarize these data ({type(error).__name__}: {error}). Give one data "
                "set in the form that simulate returns."
            ) from error
        summaries = dict(zip(self.pilot.names, values, strict=True))
        result = engine.bootstrap(
            self,
            {**summaries, "n": count if n is None else n},
            n_resamples=whole(n_resamples),
            rng=rng,
            result=DisplayedDistribution,
        )
        # A bound is often reached by good data, and stays in the notes.
        if flags := [f"{f.name}. {f.advice}" for f in result.flags if f is not ON_BOUND]:
            warnings.warn(f"Flagged: {' '.join(flags)}", CogsureWarning, stacklevel=2)
        return result

    def cautions(self, observed: Named, estimate: Named) -> Flags:
        return {**super().cautions(observed, estimate), **self._reliance.flags(observed, estimate)}

    @cached_property
    def _reliance(self) -> Reliance:
        return Reliance.of(self, self.held_out)

    @cached_property
    def validation(self) -> "Validation":
        """How the model did on simulations that it had not seen."""
        # An experiment script needs no pandas.
        from cogsure.results.learned.validation import Validation

        return Validation.of(self, self.held_out, self._reliance)

    def printout(self) -> Printout:
        return self.validation.printout()
