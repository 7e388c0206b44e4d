"""`learn`: a simulator in, a model that every verb takes out."""

import warnings
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from cogsure.core import parallel
from cogsure.core.arrays import Seed, generator
from cogsure.core.errors import CogsureWarning, InputError, enough_memory
from cogsure.engines.learned import learn as learning
from cogsure.engines.learned.law import Box
from cogsure.engines.screening import read_deadline
from cogsure.models.custom.simulator import SimulatorModel
from cogsure.results.learned.model import LearnedModel
from cogsure.results.text.errors import shareable
from cogsure.results.text.progress import progress

MIN_SIMULATIONS, MAX_SIMULATIONS = 2000, 200_000
MAX_PARAMETERS, MAX_TRIALS = 10, 100_000


@enough_memory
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
        The most cores to simulate on; -1 is all. The model does not depend on it.

    Warns
    -----
    CogsureWarning
        If validation finds a parameter that the summaries do not identify, a region where
        intervals miss, or many failed simulations.

    Notes
    -----
    Print the result to see its validation. `validation.table` has a row for each parameter,
    `validation.regions` has the coverage in each third of each range, and `validation.plot()` draws
    them. Those regions are wide, so also run `calibrate` at the values that matter to you. A check
    fails, and the estimates concerned are flagged, if:

    - a parameter's median interval spans over 70% of its bounds, so that it is not identified;
    - coverage in some region is under 92%, at p < .01;
    - over 2% of the simulations raise an error or give a NaN summary. Such simulations are always
      counted and left out.

    A cell that is fitted with the model can have these notes:

    - `unlike most simulations`: only 1 in 1,000 of the model's own data sets fits this badly.
    - `unlike any simulation`: it is three times as far off as that, as data in another unit would
      be. There is no estimate.
    - `number of trials just outside those learned`: by up to 10%.
    - `number of trials not learned`: by more, and there is no estimate. Learn a range of `n` if
      cells lose trials.
    - `missing summary`: `summarize` failed or gave NaN, and there is no estimate.
    - `estimate on a bound`: estimates and intervals stop at the bounds.

    `save` stores numbers only, so `load` takes your `SimulatorModel` again. It repeats 400 of the
    simulations, and refuses a model whose summaries now differ by more than chance. A built-in
    model loads from the file alone, and commands take that file as their model. For your own, load
    it in a script and give them `script.py:learned`.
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
    failures = Counter[str]()
    for why, count in held.failures.items():
        failures[shareable(why)] += count
    held = replace(held, failures=dict(failures.most_common()))
    result = LearnedModel(model, learned.pilot, box, learned.summary_law, learned.calibration, held)
    if concerns := result._reliance.concerns:
        message = f"{' '.join(concerns)} Print the model for its validation."
        warnings.warn(message, CogsureWarning, stacklevel=3)
    return result
