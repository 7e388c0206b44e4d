"""A timed model's trials: which are used, and between which RTs each cell's could be seen."""

from typing import NamedTuple

import numpy as np

from cogsure.core.arrays import Array, Values
from cogsure.core.columns import SIDE
from cogsure.core.trials import Trials
from cogsure.engines.likelihood.timed.packing import GUESSING, TIMED_OUT, Late
from cogsure.engines.screening import LAPSE, Screened, Screening
from cogsure.models.base.timed import SIGN, TimedModel


class Windows(NamedTuple):
    #: With `rt`, `response`, `SIGN`, `weight` and the model's inputs; censored trials are here too.
    trials: Trials
    screened: Screened
    #: For each cell.
    low: Array
    high: Array
    late: Array
    slowest: Array
    #: The cells whose slowest RT stands for a deadline that is not known.
    stood_in: Array

    def allowed_for(self, screening: Screening) -> Values:
        """How many of each cell's trials were left out as too slow, which the fit allows for."""
        return self.screened.unanswered + (self.screened.excluded[LAPSE] if screening.max_rt else 0)


def see(model: TimedModel, rows: Trials, screening: Screening) -> Windows:
    """`rows` have the columns of the model's layout, and perhaps `SIDE`."""
    name = model.outcomes[1].name
    sided = model.biased and SIDE in rows.columns and not np.isnan(rows[SIDE]).all()
    if sided:  # A third key is neither response.
        answer = np.where(np.isnan(rows[SIDE]), np.nan, rows[name])
        rows = Trials({**rows.columns, name: answer}, rows.counts)
    guesses = model.lenient or model.fixed.get("contaminants") != 0
    screened = screening.apply(rows, model.layouts[0], modelled=GUESSING * guesses)
    kept, shape = screened.kept, rows.counts.shape
    columns = {**kept.columns, "response": kept[SIDE if sided else name]}
    columns[SIGN] = np.where(columns["response"] == kept[name], 1.0, -1.0)
    slowest, stated = kept.ranked_rt(kept.counts - 1), screened.deadline + np.zeros(shape)
    high = np.fmin(stated, screening.max_rt or np.inf)

    # Given a cell's slowest RT, the others are a sample that is cut off there. That holds whether
    # the missing trials were too slow or missed at random, so no deadline need be known.
    stood_in = (screened.unanswered > 0) & (high == np.inf) & (kept.counts > 1)
    high = np.where(stood_in, slowest, high)
    columns["weight"] = weight = np.ones(len(kept["rt"]))
    weight[(kept.counts.cumsum() - 1)[stood_in.ravel()]] = 0
    trials = Trials(columns, kept.counts)

    # With contaminants, a missing response may be one too, and then their number says nothing.
    censored = (high == stated) & (not guesses)
    signs = _signs(screened.missed, name, trials) if sided and screened.missed else np.ones(1)
    # Under a bias, the chance of a time-out depends on which response was due.
    censored = censored & np.any(screened.unanswered) & np.isfinite(signs).all()
    if screened.missed and censored.any():
        trials = _with_time_outs(
            model, trials, screened.missed, np.where(censored, high, np.nan), signs
        )
    else:
        censored = np.zeros(shape, bool)
    low = np.full(shape, screening.min_rt or 0.0)
    late = np.where(censored, Late.CENSORED, Late.TRUNCATED)
    return Windows(trials, screened, low, high, late, slowest, stood_in)


def _signs(missed: Trials, correct: str, answered: Trials) -> Array:
    """Whether the upper response was due at each time-out, as ±1, or NaN if there is no telling.
    Its `SIDE` is that of an error, if the data give its stimulus."""
    usual = answered.total(answered[SIGN]) / np.maximum(answered.counts, 1)
    only = np.where((abs(usual) == 1) | (answered.counts == 0), np.copysign(1, usual), np.nan)
    told = np.where(missed[SIDE] == np.nan_to_num(missed[correct]), 1.0, -1.0)
    return np.where(np.isnan(missed[SIDE]), missed.spread(only), told)


def _with_time_outs(
    model: TimedModel, trials: Trials, missed: Trials, deadline: Array, signs: Array
) -> Trials:
    rt = missed.spread(deadline)
    own = {
        **missed.columns,
        "rt": rt,
        "response": np.full(len(rt), TIMED_OUT),
        "weight": rt * 0 + 1,
        SIGN: signs + np.zeros(len(rt)),
    }
    known = np.isfinite(rt + sum(missed[column.name] for column in model.inputs))
    parts = trials, Trials(own, missed.counts).where(known)
    cells = np.arange(deadline.size).reshape(deadline.shape)
    both = {name: np.concatenate([part[name] for part in parts]) for name in trials.columns}
    joined = Trials.grouped(
        both, np.concatenate([part.spread(cells) for part in parts]), cells.size
    )
    return Trials(joined.columns, joined.counts.reshape(cells.shape))
