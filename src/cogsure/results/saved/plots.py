"""How a saved result is drawn: by its own class's `plot`, which must use nothing but saved data."""

from typing import Any

from cogsure.results.comparison.result import ModelComparison
from cogsure.results.fit.differences import Correlations, Reliabilities
from cogsure.results.fit.result import Fit
from cogsure.results.learned.validation import Validation
from cogsure.results.meta_analysis import MetaAnalysis
from cogsure.results.plans.apart import TellingApart
from cogsure.results.plans.bayes import PriorShift, Rope
from cogsure.results.plans.calibration import Calibration
from cogsure.results.plans.diagnosis import Diagnosis
from cogsure.results.plans.generalisation import Generalisation
from cogsure.results.plans.methods import Comparison, KLSurface
from cogsure.results.plans.power import Power, TestResult, TrialsNeeded
from cogsure.results.plans.recovery import Recovery
from cogsure.results.plans.recovery_of_models import ModelRecovery
from cogsure.results.plans.sample_size import SampleSize
from cogsure.results.plans.stimuli import ChosenStimuli
from cogsure.results.plans.sweep import Sweep

#: The private members that each class's `plot` reads, besides `_title`, or that a pilot
#: gives. They are saved with the public ones, so their names, like those of the classes, are
#: part of the file format.
PLOTTED: dict[Any, tuple[str, ...]] = {
    Fit: (
        *("_name", "_parameters", "_participant", "_terms", "_cautions"),
        *("_samples", "_spread", "_curves", "_overlay", "_deadline"),
    ),
    ModelComparison: (),
    **dict.fromkeys([Recovery, ModelRecovery, TellingApart], ()),
    MetaAnalysis: ("_parameters", "_by"),
    Reliabilities: ("_noted",),
    Correlations: ("_noted",),
    TrialsNeeded: ("_goals",),
    ChosenStimuli: ("_powers",),
    **dict.fromkeys([Calibration, Comparison, Diagnosis, Generalisation, KLSurface], ()),
    **dict.fromkeys([Power, PriorShift, Rope, SampleSize, Sweep, TestResult, Validation], ()),
}
CLASSES = {kind.__name__: kind for kind in PLOTTED}
