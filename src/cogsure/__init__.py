"""How far to trust a cognitive model's parameters.

Names load on first use, so a script pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogsure.api.bayes import prior_shift as prior_shift
    from cogsure.api.bayes import rope as rope
    from cogsure.api.bootstrapping import bootstrap as bootstrap
    from cogsure.api.calibrating import Calibration as Calibration
    from cogsure.api.calibrating import calibrate as calibrate
    from cogsure.api.designing import choose_stimuli as choose_stimuli
    from cogsure.api.diagnosing import diagnose as diagnose
    from cogsure.api.fitted import Fit as Fit
    from cogsure.api.fitting import fit as fit
    from cogsure.api.generalising import compare_designs as compare_designs
    from cogsure.api.learning import LearnedModel as LearnedModel
    from cogsure.api.learning import learn as learn
    from cogsure.api.meta import meta_analysis as meta_analysis
    from cogsure.api.planning import compare_methods as compare_methods
    from cogsure.api.planning import kl_surface as kl_surface
    from cogsure.api.planning import sampling_distribution as sampling_distribution
    from cogsure.api.posteriors import posterior as posterior
    from cogsure.api.powering import power as power
    from cogsure.api.powering import trials_needed as trials_needed
    from cogsure.api.reproducing import reproduce as reproduce
    from cogsure.api.sample_size import sample_size as sample_size
    from cogsure.api.saving import load as load
    from cogsure.api.saving import save as save
    from cogsure.api.simulating import simulate as simulate
    from cogsure.api.sweeping import sweep as sweep
    from cogsure.api.testing import test as test
    from cogsure.api.writing import write_table as write_table
    from cogsure.distribution import Distribution as Distribution
    from cogsure.errors import CogsureWarning as CogsureWarning
    from cogsure.errors import InputError as InputError
    from cogsure.live.run import Live as Live
    from cogsure.live.stopping import Cap as Cap
    from cogsure.live.stopping import Stop as Stop
    from cogsure.live.stopping import Threshold as Threshold
    from cogsure.live.stopping import Width as Width
    from cogsure.models.biased_ddm import BiasedDDM as BiasedDDM
    from cogsure.models.cdm import CDM as CDM
    from cogsure.models.collapsing_ddm import CollapsingDDM as CollapsingDDM
    from cogsure.models.cpt import CPT as CPT
    from cogsure.models.custom_ez import EZModel as EZModel
    from cogsure.models.custom_likelihood import BinomialModel as BinomialModel
    from cogsure.models.custom_likelihood import GaussianModel as GaussianModel
    from cogsure.models.custom_likelihood import MultinomialModel as MultinomialModel
    from cogsure.models.ddm import DDM as DDM
    from cogsure.models.discounting import Discounting as Discounting
    from cogsure.models.gcm import GCM as GCM
    from cogsure.models.linear import Linear as Linear
    from cogsure.models.linear import LinearProduct as LinearProduct
    from cogsure.models.mpt import MPT as MPT
    from cogsure.models.power_utility import PowerUtility as PowerUtility
    from cogsure.models.sdt import SDT as SDT
    from cogsure.models.simulator import SimulatorModel as SimulatorModel
    from cogsure.models.source_monitoring import SourceMonitoring as SourceMonitoring
    from cogsure.models.source_monitoring import SourceMonitoring4 as SourceMonitoring4

__version__ = "0.1.0"

_HOMES = {
    "BiasedDDM": "models.biased_ddm",
    "BinomialModel": "models.custom_likelihood",
    "CDM": "models.cdm",
    "CPT": "models.cpt",
    "Calibration": "api.calibrating",
    "Cap": "live.stopping",
    "CogsureWarning": "errors",
    "CollapsingDDM": "models.collapsing_ddm",
    "DDM": "models.ddm",
    "Discounting": "models.discounting",
    "Distribution": "distribution",
    "EZModel": "models.custom_ez",
    "Fit": "api.fitted",
    "GCM": "models.gcm",
    "GaussianModel": "models.custom_likelihood",
    "InputError": "errors",
    "LearnedModel": "api.learning",
    "Linear": "models.linear",
    "LinearProduct": "models.linear",
    "Live": "live.run",
    "MPT": "models.mpt",
    "MultinomialModel": "models.custom_likelihood",
    "PowerUtility": "models.power_utility",
    "SDT": "models.sdt",
    "SimulatorModel": "models.simulator",
    "SourceMonitoring": "models.source_monitoring",
    "SourceMonitoring4": "models.source_monitoring",
    "Stop": "live.stopping",
    "Threshold": "live.stopping",
    "Width": "live.stopping",
    "bootstrap": "api.bootstrapping",
    "calibrate": "api.calibrating",
    "choose_stimuli": "api.designing",
    "compare_designs": "api.generalising",
    "compare_methods": "api.planning",
    "diagnose": "api.diagnosing",
    "fit": "api.fitting",
    "kl_surface": "api.planning",
    "learn": "api.learning",
    "load": "api.saving",
    "meta_analysis": "api.meta",
    "posterior": "api.posteriors",
    "power": "api.powering",
    "prior_shift": "api.bayes",
    "reproduce": "api.reproducing",
    "rope": "api.bayes",
    "sample_size": "api.sample_size",
    "sampling_distribution": "api.planning",
    "save": "api.saving",
    "simulate": "api.simulating",
    "sweep": "api.sweeping",
    "test": "api.testing",
    "trials_needed": "api.powering",
    "write_table": "api.writing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cogsure' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"cogsure.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
