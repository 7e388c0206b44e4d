"""The diffusion model for conflict tasks (Ulrich, Schröter, Leuthold & Birngruber, 2015)."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cogsure.core.arrays import Array
from cogsure.core.columns import NEITHER, Column, Stimuli
from cogsure.core.works import Citation
from cogsure.distribution import Quantity
from cogsure.models.base.stimuli import column, refuse
from cogsure.models.base.timed import ByKind
from cogsure.models.diffusion.ddm import DDM
from cogsure.models.diffusion.diffusion import Diffusion
from cogsure.models.diffusion.varying.model import VaryingModel
from cogsure.models.diffusion.varying.process import Process

_RT, _CORRECT = DDM().layouts[0].columns
_SHARED = {quantity.name: quantity for quantity in Diffusion.quantities}
_OPTIONAL = ("drift_sd", "start_range", "ndt_range", "contaminants", "fast_guesses")
CONGRUENT = ("congruent", "compatible", "corresponding", "cong", "comp", "con", "c")
INCONGRUENT = (
    *("incongruent", "incompatible", "noncorresponding"),
    *("incong", "incomp", "incon", "inc", "ic", "i"),
)
_NEUTRAL = ("neutral", "neut", "neu", "n")
_WORDS = {1: (*CONGRUENT, "true"), 0: (*INCONGRUENT, "false"), NEITHER: _NEUTRAL}
_CODES = {word: code for code, words in _WORDS.items() for word in words}
_KIND = Column(
    "congruent",
    "binary",
    ("congruency", "congruence", "compatibility", "compatible", "cong", "comp"),
    words=(CONGRUENT, INCONGRUENT),
    neither=_NEUTRAL,
    contrasted=True,
)


def _evidence(time: Array, at: ByKind) -> Array:
    """The paper's expected time course, with its shape parameter at 2."""
    automatic = at["amplitude"] * time / at["tau"] * np.exp(1 - time / at["tau"])
    return at["drift"] * time + (2 * at["congruent"] - 1) * automatic


class Conflict(VaryingModel):
    """The diffusion model for conflict tasks (DMC), such as flanker, Simon and Stroop tasks.

    The relevant feature gives a steady `drift` toward the right response. The irrelevant one adds a
    pulse of evidence that peaks at `amplitude` after `tau` seconds and then fades. It helps on
    trials whose `congruent` is 1, hinders where it is 0, and is absent on neutral trials, where
    it is 0.5.

    Parameters
    ----------
    free
        Exactly the parameters to estimate. By default they are drift, boundary, ndt, amplitude,
        tau, start_range, ndt_range and contaminants; drift_sd and fast_guesses can be added.
    fixed, bounds
        As in `Diffusion`, whose units these are.

    Examples
    --------
    >>> Conflict(fixed={"contaminants": 0.01}).free
    ('drift', 'boundary', 'ndt', 'amplitude', 'tau', 'start_range', 'ndt_range')
    """

    name = "Conflict"
    conventions = (
        "noise 1; boundary is the full separation; the automatic activation is a gamma pulse of "
        "shape 2 that peaks at amplitude after tau; ndt is the mean non-decision time; ranges are "
        "uniform"
    )
    citation = Citation(
        "the diffusion model for conflict tasks (Ulrich, Schröter, Leuthold, & Birngruber, 2015)",
        (
            "Ulrich, R., Schröter, H., Leuthold, H., & Birngruber, T. (2015). Automatic and "
            "controlled stimulus processing in conflict tasks: Superimposed diffusion processes "
            "and delta functions. Cognitive Psychology, 78, 148–174.",
        ),
    )
    quantities = (
        _SHARED["drift"],
        # The solver's steps grow with the square of boundary, and must stay shorter than tau.
        replace(_SHARED["boundary"], upper=4),
        _SHARED["ndt"],
        Quantity("amplitude", "peak of the automatic activation", "evidence", -1.5, 1.5),
        Quantity("tau", "time at which the automatic activation peaks", "s", 0.015, 1),
        _SHARED["drift_sd"],
        # About the SD of the paper's beta law at shape 2. Unlike that law, a wider uniform one
        # gives instant decisions, whose sharp edge puts a peak in the likelihood at every fast RT.
        replace(_SHARED["start_range"], upper=0.8),
        *(_SHARED[name] for name in ("ndt_range", "contaminants", "fast_guesses")),
    )
    neutral: Mapping[str, float] = dict.fromkeys(_OPTIONAL, 0.0)
    usual = ("start_range", "ndt_range", "contaminants")
    outcomes = (_RT, _CORRECT)
    inputs = (_KIND,)
    process = Process(("drift", "boundary", "amplitude", "tau", "congruent"), _evidence)

    def stimuli(self, table: Stimuli) -> dict[str, Array]:
        given = column(table, "congruent").tolist()
        coded = [_CODES.get(str(value).lower(), value) for value in given]
        found = super().stimuli({"congruent": np.array(coded, object)})
        values = found["congruent"]
        fix = "give 1, or 0 for incongruent, or 0.5 for neutral"
        refuse(~np.isin(values, (0, NEITHER, 1)), "congruent", values, fix)
        return found

    def starts(self, plain: Mapping[str, Array]) -> list[dict[str, Array | float]]:
        boundary, fastest = plain["boundary"], plain["fastest"]
        shared: dict[str, Array | float] = {
            "drift": 1.3 * plain["drift"],
            "boundary": boundary,
            "ndt": np.clip(plain["ndt"], fastest, 1.2 * fastest),
            "amplitude": boundary / 8,
            "drift_sd": 0.5,
            "start_range": 0.5,
            "ndt_range": fastest / 3,
            "contaminants": 0.01,
            "fast_guesses": 0.01,
        }
        # A late pulse, as in flanker tasks, and an early one, as in Simon tasks.
        return [shared | {"tau": tau} for tau in (0.12, 0.035)]
