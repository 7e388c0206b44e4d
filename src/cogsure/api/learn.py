"""`learn`: a simulator in, a model that every verb takes out."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Seed, generator
from cogsure.core.errors import CogsureWarning, InputError
from cogsure.distribution import Flags
from cogsure.engines.estimates import N_RESAMPLES
from cogsure.engines.ez import bootstrap as engine
from cogsure.engines.learned import learn as learning
from cogsure.engines.learned.law import Box
from cogsure.engines.learned.model import ON_BOUND, Learned
from cogsure.engines.learned.validation import Verdict
from cogsure.engines.screening import read_deadline
from cogsure.models.base.ez import Named
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.results.distribution.displayed import DisplayedDistribution
from cogsure.results.text.printout import Printable, Printout
from cogsure.results.text.progress import progress

if TYPE_CHECKING:
    from cogsure.results.learned.validation import Validation

MIN_SIMULATIONS, MAX_SIMULATIONS = 2000, 200_000
MAX_PARAMETERS, MAX_TRIALS = 10, 100_000


@dataclass(frozen=True, eq=False, repr=False)
class LearnedModel(Learned, Printable):
    """What `learn` gives: an EZ model, which prints as its `validation`."""

    held_out: learning.HeldOut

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
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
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
            n_resamples=n_resamples,
            rng=rng,
            result=DisplayedDistribution,
        )
        # A bound is often reached by good data, and stays in the notes.
        if flags := [f"{f.name}. {f.advice}" for f in result.flags if f is not ON_BOUND]:
            warnings.warn(f"Flagged: {' '.join(flags)}", CogsureWarning, stacklevel=2)
        return result

    def cautions(self, observed: Named, estimate: Named) -> Flags:
        return {**super().cautions(observed, estimate), **self._verdict.flags(observed, estimate)}

    @cached_property
    def _verdict(self) -> Verdict:
        return Verdict.of(self, self.held_out)

    @cached_property
    def validation(self) -> "Validation":
        """How the model did on simulations that it had not seen."""
        from cogsure.results.learned.validation import (
            Validation,  # An experiment script needs no pandas.
        )

        return Validation.of(self, self.held_out, self._verdict)

    def printout(self) -> Printout:
        return self.validation.printout()


def learn(
    model: SimulatorModel,
    n: int | tuple[int, int],
    *,
    deadline: float | None = None,
    n_simulations: int = 40_000,
    rng: Seed = None,
    workers: int = -1,
) -> LearnedModel:
    """Learn to estimate a model's parameters from its summaries, with calibrated intervals.

    Parameters
    ----------
    n
        The number of trials in a data set, or the (fewest, most).
    deadline
        The time allowed for a response, in seconds. The model is then one of the responses that
        come in time, and `n` counts those. Its trials must be independent of each other.
    n_simulations
        Data sets to simulate: 60% to learn from, 28% to calibrate and 12% to validate.
    rng
        Varies the simulations. Without it, the same call always gives the same model.
    workers
        Processes for a slow simulator, or workers of joblib's active backend; -1 is one a core. The
        model does not depend on it.

    Warns
    -----
    CogsureWarning
        If validation finds a parameter that the summaries do not identify, a region where
        intervals miss, or many failed simulations.
    """
    if not isinstance(model, SimulatorModel):
        raise InputError(f"learn takes a cs.SimulatorModel, not {type(model).__name__}.")
    if len(model.bounds) > MAX_PARAMETERS:
        raise InputError(f"That is {len(model.bounds)} parameters; the limit is {MAX_PARAMETERS}.")
    trials = np.asarray(n if isinstance(n, tuple | list) else (n, n))
    if trials.shape != (2,) or trials.dtype.kind not in "iu" or not 1 <= trials[0] <= trials[1]:
        raise InputError(f"n is {n!r:.60}; give a whole number of trials, or (fewest, most).")
    if trials[1] > MAX_TRIALS:
        raise InputError(f"That is {trials[1]:,} trials a data set; the limit is {MAX_TRIALS:,}.")
    if not (
        isinstance(n_simulations, int | np.integer)
        and MIN_SIMULATIONS <= n_simulations <= MAX_SIMULATIONS
    ):
        raise InputError(
            f"n_simulations is {n_simulations!r}; give a whole number from {MIN_SIMULATIONS:,} to "
            f"{MAX_SIMULATIONS:,}."
        )
    parallel.check_workers(workers)
    if not find_spec("sklearn"):
        raise InputError("learn needs scikit-learn: pip install 'cogsure[learn]'.")
    if deadline is not None:
        model = model.within(read_deadline(deadline))
    lower, upper = np.array(list(model.bounds.values())).T
    box = Box(lower, upper, trials.tolist())
    with progress("Learning"):
        learned, held = learning.learn(model, box, int(n_simulations), generator(rng, 0), workers)
    if deadline and learned.pilot.form and learned.pilot.form.ordered:
        raise InputError(
            f"The summaries of {model.name} depend on the order of its trials, so time-outs cannot "
            "just be left out. Have its simulator give NaN for them, and leave out deadline."
        )
    result = LearnedModel(model, learned.pilot, box, learned.summary_law, learned.calibration, held)
    if concerns := result._verdict.concerns:
        message = f"{' '.join(concerns)} Print the model for its validation."
        warnings.warn(message, CogsureWarning, stacklevel=2)
    return result
