"""The full diffusion model (Ratcliff, 1978; Ratcliff & Tuerlinckx, 2002), fitted by likelihood."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.models.base.likelihood import Bounds
from cogsure.models.base.timed import (
    CONTAMINANTS,
    FAST_GUESSES,
    SIGN,
    ByKind,
    Responses,
    TimedModel,
    by_trial,
)
from cogsure.models.diffusion import passage
from cogsure.models.diffusion.ddm import DDM
from cogsure.models.diffusion.spheres import walk
from cogsure.models.diffusion.varying import collapsing
from cogsure.models.diffusion.varying.model import SOLVING

_RT, _CORRECT = DDM().layouts[0].columns
_BOUNDARY = Quantity("boundary", "full separation of the two bounds", "evidence", 0.3, 30)


class Diffusion(TimedModel):
    """The diffusion model with a start point, variability between trials, and contaminants.

    `drift`, `boundary` and `ndt` are as in `DDM`, and `ndt` is the mean non-decision time.

    Parameters
    ----------
    free
        Exactly the parameters to estimate, from drift, boundary, ndt, start, drift_sd,
        start_range, ndt_range, contaminants, fast_guesses and collapse. By default they are the
        first three, ndt_range, contaminants and fast_guesses, and also start if the data say which
        response was given.
    fixed
        Values to hold. A parameter that is neither free nor fixed is neutral: start is ½, and the
        others are 0.
    bounds
        Ranges in place of the defaults, as (lowest, highest).

    Notes
    -----
    **Default bounds.** `drift` −20 to 20, `boundary` 0.3 to 30, `ndt` 0 to 10, `start` 0.02 to
    0.98, `drift_sd` 0 to 8, `start_range` 0 to 0.95, `ndt_range` 0 to 2, `contaminants` 0 to 0.5,
    `fast_guesses` 0 to 0.45 and `collapse` 0 to 10. With `collapse` in the model, `boundary` is at
    most 5, which is the range that its solver is made for.

    **Variability.** Drift is normal from trial to trial. The start and the non-decision time are
    uniform. `start_range` is on the scale of `start`, and is cut back if it would reach past a
    bound. `ndt_range` is at most twice `ndt`. A contaminant comes at any time up to 3 s, or up to
    the person's slowest RT if that is later.

    **Responses.** To choose which label is the upper bound, give `fit` a coding such as
    `coding={"response": "word"}`. To simulate or plan with two stimuli, give the design a column
    `stimulus` of 0 and 1.

    **Screening** is as for `DDM`, except that a model with `contaminants` keeps every slow trial of
    up to 3 s.

    **Deadlines.** A fit that is *truncated* at some time uses only the fact that every RT came
    before it. That is right whether a missing response was slow or a lapse of attention. A
    *censored* fit also takes each missing response for a slow one, and is more precise.

    - With time-outs and a `deadline`, the fit is truncated there. If the model has no
      `contaminants`, it is censored. With a `start` too, that needs each time-out's `stimulus`.
    - With time-outs and no `deadline`, each cell that has some is truncated at its slowest RT. That
      trial only sets the limit.
    - With no time-outs, the fit is truncated at any `deadline`, `min_rt` or `max_rt`.
    - If slow trials were removed and you give no deadline, the verdict may notice that the
      `RTs end abruptly`. The estimates are wrong until you give it.

    **Plans.** If your true values leave out `ndt_range`, `contaminants` or `fast_guesses`, a plan
    takes it as known to be 0, and says so. That is more hopeful than the fit will be, so give all
    three if you will fit the default model. Plans refit simulated data. They use the quicker KL
    density only where it is accurate: with no parameters beyond `drift`, `boundary`, `ndt`, `start`
    and `drift_sd`, away from the bounds, and with a few hundred trials.

    **Live runs** give estimates once there are six trials for each parameter. Their intervals
    assume a normal error, and are rougher than those of `fit`. With a free `start`, add each
    trial's `response` and `stimulus` in place of `correct`.

    `Conflict`, `LBA` and `DiffusionModel` allow for contaminants and deadlines in the same way.
    They estimate `fast_guesses` only if you name it in `free`.

    Examples
    --------
    >>> import cogsure as cs
    >>> model = cs.Diffusion(free=["drift", "boundary", "ndt", "start"])
    >>> at = {"drift": 1, "boundary": 1.5, "ndt": 0.3, "start": 0.6}
    >>> list(cs.simulate(model, 100, at, rng=0))
    ['rt', 'response']
    """

    name = "Diffusion"
    conventions = (
        "noise 1; boundary is the full separation, and start a share of it from the lower bound; "
        "ndt is the mean non-decision time; ranges are uniform"
    )
    citation = Citation(
        "the diffusion model (Ratcliff, 1978; Ratcliff & Tuerlinckx, 2002)",
        (
            "Ratcliff, R. (1978). A theory of memory retrieval. Psychological Review, 85, 59–108.",
            "Ratcliff, R., & Tuerlinckx, F. (2002). Estimating parameters of the diffusion model: "
            "Approaches to dealing with contaminant reaction times and parameter variability. "
            "Psychonomic Bulletin & Review, 9, 438–481.",
        ),
    )
    quantities = (
        Quantity("drift", "mean rate of evidence", "evidence/s", -20, 20),
        _BOUNDARY,
        Quantity("ndt", "mean non-decision time", "s", 0, 10),
        Quantity(
            "start",
            "starting point, from the lower bound (0) to the upper (1)",
            "",
            0.02,
            0.98,
            null=0.5,
        ),
        Quantity("drift_sd", "SD of drift from trial to trial", "evidence/s", 0, 8),
        Quantity("start_range", "range of the start from trial to trial", "", 0, 0.95),
        Quantity("ndt_range", "range of the non-decision time", "s", 0, 2),
        CONTAMINANTS,
        FAST_GUESSES,
        Quantity("collapse", "rate at which the bounds close", "1/s", 0, 10),
    )
    neutral: Mapping[str, float] = {
        "start": 0.5,
        **dict.fromkeys(("drift_sd", "start_range", "ndt_range", "collapse"), 0.0),
        **dict.fromkeys(("contaminants", "fast_guesses"), 0.0),
    }
    usual = ("ndt_range", "contaminants", "fast_guesses")
    outcomes = (_RT, replace(_CORRECT, sided=True))

    def __init__(
        self,
        *,
        free: Sequence[str] | None = None,
        fixed: Mapping[str, float] | None = None,
        bounds: Bounds | None = None,
    ) -> None:
        if "collapse" in (free or ()) or (fixed or {}).get("collapse"):
            # The solver loses accuracy where wide bounds close quickly.
            bounds = {"boundary": (_BOUNDARY.lower, 5), **(bounds or {})}
        super().__init__(free=free, fixed=fixed, bounds=bounds)

    def log_density(
        self, trials: Responses, at: ByKind, wanted: Collection[str]
    ) -> tuple[Array, Mapping[str, Array] | None]:
        if self._collapses:
            return collapsing.log_density(trials, at, wanted)
        return passage.log_density(trials, at, wanted)

    def survival(self, time: Array, at: ByKind) -> Array:
        if self._collapses:
            return collapsing.survival(time, at)[0]
        return passage.survival(time, at, ())[0]

    def survival_slopes(
        self, time: Array, at: ByKind, wanted: Collection[str]
    ) -> tuple[Array, Mapping[str, Array] | None]:
        if self._collapses:
            return collapsing.survival(time, at, wanted)
        return passage.survival(time, at, wanted)

    def decide(self, rng: np.random.Generator, kind: Array, at: ByKind) -> tuple[Array, Array]:
        if self._collapses:
            return collapsing.decide(rng, kind, at)
        own = {name: by_trial(values, kind) for name, values in at.items()}
        drift, start, ndt = own[SIGN] * own["drift"], own["start"], own["ndt"]
        if own["drift_sd"].any():
            drift = drift + own["drift_sd"] * rng.standard_normal(kind.shape)
        if own["start_range"].any():
            start = start + passage.widest(start, own["start_range"]) * (
                rng.random(kind.shape) - 0.5
            )
        if own["ndt_range"].any():
            ndt = ndt + own["ndt_range"] * (rng.random(kind.shape) - 0.5)
        time, upper = walk(rng, kind.shape[-1], drift, own["boundary"], start)
        return ndt + time, upper

    def starts(self, plain: Mapping[str, Array]) -> list[dict[str, Array | float]]:
        drift, boundary, fastest = plain["drift"], plain["boundary"], plain["fastest"]
        ndt = np.clip(plain["ndt"], fastest / 2, 0.9 * fastest)
        simple: dict[str, Any] = {**self.neutral, "drift": drift, "boundary": boundary, "ndt": ndt}
        simple |= {"drift_sd": 0.5, "start_range": 0.1, "contaminants": 0.01, "collapse": 0.3}
        simple |= {"ndt_range": fastest / 5, "fast_guesses": 0.01}
        if set(self.free) <= {"drift", "boundary", "ndt", "start", "drift_sd"}:
            return [simple]
        # With a range of ndt or contaminants, the fastest trials can be read in two ways.
        late = np.maximum(plain["ndt"], fastest) + fastest / 8
        varied: dict[str, Any] = {
            "drift": 1.4 * drift,
            "ndt": late,
            "ndt_range": fastest / 2,
            "drift_sd": 1.2,
        }
        return [
            simple,
            simple | varied | {"start_range": 0.4, "contaminants": 0.05, "collapse": 1.5},
        ]

    def objection(self, at: Mapping[str, Any]) -> str:
        if np.any(at["start_range"] > 2 * np.minimum(at["start"], 1 - at["start"])):
            return "start_range reaches past a bound; start ± half of it must lie from 0 to 1"
        return super().objection(at)

    def abrupt(self, at: ByKind) -> Array:
        return at["start_range"] > 0.95 * passage.widest(at["start"], np.ones(1))

    @property
    def regular(self) -> bool:
        absent = ("start_range", "ndt_range", "contaminants", "fast_guesses", "collapse")
        return all(self.fixed.get(name) == 0 for name in absent)

    @property
    def effort(self) -> int:
        return (SOLVING if self._collapses else 1) * super().effort

    @property
    def _collapses(self) -> bool:
        return self.fixed.get("collapse") != 0
