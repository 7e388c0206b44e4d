"""`bandit`: a learner's task, as a table with a row a trial."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd

from cogsure.core.arrays import Seed, generator
from cogsure.core.errors import InputError
from cogsure.engines.simulation import check_study_size, read_trial_count
from cogsure.models.learning.task import MAX_OPTIONS


def bandit(
    trials: int,
    chances: Sequence[float],
    *,
    reverse_every: int | None = None,
    drift: float = 0,
    blocks: int = 1,
    win: float = 1,
    loss: float = 0,
    rng: Seed = None,
) -> pd.DataFrame:
    """A design for a learner: each option's chance of a reward, on each trial.

    Parameters
    ----------
    trials
        The trials in each block.
    chances
        The options' chances of a win on the first trial.
    reverse_every
        After each so many trials, every option passes its chance to the next.
    drift
        The SD of a random step that each chance takes on every trial. It bounces off 0 and 1.
    blocks
        How often the task is run, with new options each time.
    win, loss
        The two rewards.
    rng
        A seed that varies the drift. Without one, each call gives the same task.

    Notes
    -----
    You can write a task's table yourself, with its rows in the order in which they are run.

    - `chance_1`, `chance_2` and so on give each option's chance of a win. A win is 1 and a loss is
      0, unless there are columns `win` and `loss`.
    - Or `mean_1`, `mean_2` and so on, with `sd`, give rewards that are normally distributed.
    - Optional columns are `trials` (how long the row lasts), `block`, and `trial` (its order).

    When a plan tries other numbers of trials, it cuts the task short or runs it again.

    Examples
    --------
    >>> bandit(4, [0.8, 0.2], reverse_every=2)
       chance_1  chance_2
    0       0.8       0.2
    1       0.8       0.2
    2       0.2       0.8
    3       0.2       0.8
    """
    trials, blocks = read_trial_count(trials), read_trial_count(blocks)
    stretch = trials if reverse_every is None else read_trial_count(reverse_every)
    check_study_size(trials * blocks)
    if not (
        np.ndim(chances) == 1
        and 2 <= len(chances) <= MAX_OPTIONS
        and all(isinstance(one, Real) and 0 <= float(one) <= 1 for one in chances)
    ):
        raise InputError(
            f"chances is {chances!r:.60}; give one from 0 to 1 for each of 2 to {MAX_OPTIONS} "
            "options, as in [0.8, 0.2]."
        )
    if not 0 <= drift <= 1:
        raise InputError(f"drift is {drift}; give an SD from 0 to 1, such as 0.03.")
    if not -np.inf < loss < win < np.inf:
        raise InputError(f"win is {win} and loss is {loss}; win must be the larger number.")
    steps = generator(rng, 0).normal(0, drift, (blocks, trials, len(chances)))
    walk = np.asarray(chances, float) + steps.cumsum(1) - steps[:, :1]
    walk = np.where(abs(walk - 0.5) > 0.5, 1 - abs(walk % 2 - 1), walk)
    source = (np.arange(len(chances)) - np.arange(trials)[:, None] // stretch) % len(chances)
    walk = np.take_along_axis(walk, source[None], 2).reshape(-1, len(chances))
    columns = {"block": np.arange(1, blocks + 1).repeat(trials)} if blocks > 1 else {}
    columns |= {f"chance_{option}": own for option, own in enumerate(walk.T, 1)}
    return pd.DataFrame(columns | ({} if (win, loss) == (1, 0) else {"win": win, "loss": loss}))
