"""How far to trust a cognitive model's parameters.

Names load on first use, so a script pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogsure.api.bayes import prior_shift as prior_shift
    from cogsure.api.bayes import rope as rope
    from cogsure.api.bootstrap import bootstrap as bootstrap
    from cogsure.api.calibrate import Calibration as Calibration
    from cogsure.api.calibrate import calibrate as calibrate
    from cogsure.api.choose_stimuli import choose_stimuli as choose_stimuli
    from cogsure.api.compare_designs import compare_designs as compare_designs
    from cogsure.api.diagnose import diagnose as diagnose
    from cogsure.api.fit import fit as fit
    from cogsure.api.learn import LearnedModel as LearnedModel
    from cogsure.api.learn import learn as learn
    from cogsure.api.meta_analysis import meta_analysis as meta_analysis
    from cogsure.api.posterior import posterior as posterior
    from cogsure.api.power import power as power
    from cogsure.api.power import trials_needed as trials_needed
    from cogsure.api.sample_size import sample_size as sample_size
    from cogsure.api.sampling_distribution import compare_methods as compare_methods
    from cogsure.api.sampling_distribution import kl_surface as kl_surface
    from cogsure.api.sampling_distribution import sampling_distribution as sampling_distribution
    from cogsure.api.save import load as load
    from cogsure.api.save import save as save
    from cogsure.api.simulate import simulate as simulate
    from cogsure.api.sweep import sweep as sweep
    from cogsure.api.test import test as test
    from cogsure.api.write_table import write_table as write_table
    from cogsure.core.errors import CogsureWarning as CogsureWarning
    from cogsure.core.errors import InputError as InputError
    from cogsure.distribution import Distribution as Distribution
    from cogsure.live.run import Live as Live
    from cogsure.live.stopping import Cap as Cap
    from cogsure.live.stopping import Stop as Stop
    from cogsure.live.stopping import Threshold as Threshold
    from cogsure.live.stopping import Width as Width
    from cogsure.models.choice.cpt import CPT as CPT
    from cogsure.models.choice.discounting import Discounting as Discounting
    from cogsure.models.choice.power_utility import PowerUtility as PowerUtility
    from cogsure.models.custom.ez import EZModel as EZModel
    from cogsure.models.custom.likelihood import BinomialModel as BinomialModel
    from cogsure.models.custom.likelihood import GaussianModel as GaussianModel
    from cogsure.models.custom.likelihood import MultinomialModel as MultinomialModel
    from cogsure.models.custom.linear import Linear as Linear
    from cogsure.models.custom.linear import LinearProduct as LinearProduct
    from cogsure.models.custom.simulator import SimulatorModel as SimulatorModel
    from cogsure.models.diffusion.biased_ddm import BiasedDDM as BiasedDDM
    from cogsure.models.diffusion.cdm import CDM as CDM
    from cogsure.models.diffusion.collapsing_ddm import CollapsingDDM as CollapsingDDM
    from cogsure.models.diffusion.ddm import DDM as DDM
    from cogsure.models.memory.mpt import MPT as MPT
    from cogsure.models.memory.source_monitoring import SourceMonitoring as SourceMonitoring
    from cogsure.models.memory.source_monitoring import SourceMonitoring4 as SourceMonitoring4
    from cogsure.models.perception.gcm import GCM as GCM
    from cogsure.models.perception.sdt import SDT as SDT
    from cogsure.papers.reproduce import reproduce as reproduce
    from cogsure.results.fit.result import Fit as Fit

__version__ = "0.1.0"

_HOMES = {
    "BiasedDDM": "models.diffusion.biased_ddm",
    "BinomialModel": "models.custom.likelihood",
    "CDM": "models.diffusion.cdm",
    "CPT": "models.choice.cpt",
    "Calibration": "api.calibrate",
    "Cap": "live.stopping",
    "CogsureWarning": "core.errors",
    "CollapsingDDM": "models.diffusion.collapsing_ddm",
    "DDM": "models.diffusion.ddm",
    "Discounting": "models.choice.discounting",
    "Distribution": "distribution",
    "EZModel": "models.custom.ez",
    "Fit": "results.fit.result",
    "GCM": "models.perception.gcm",
    "GaussianModel": "models.custom.likelihood",
    "InputError": "core.errors",
    "LearnedModel": "api.learn",
    "Linear": "models.custom.linear",
    "LinearProduct": "models.custom.linear",
    "Live": "live.run",
    "MPT": "models.memory.mpt",
    "MultinomialModel": "models.custom.likelihood",
    "PowerUtility": "models.choice.power_utility",
    "SDT": "models.perception.sdt",
    "SimulatorModel": "models.custom.simulator",
    "SourceMonitoring": "models.memory.source_monitoring",
    "SourceMonitoring4": "models.memory.source_monitoring",
    "Stop": "live.stopping",
    "Threshold": "live.stopping",
    "Width": "live.stopping",
    "bootstrap": "api.bootstrap",
    "calibrate": "api.calibrate",
    "choose_stimuli": "api.choose_stimuli",
    "compare_designs": "api.compare_designs",
    "compare_methods": "api.sampling_distribution",
    "diagnose": "api.diagnose",
    "fit": "api.fit",
    "kl_surface": "api.sampling_distribution",
    "learn": "api.learn",
    "load": "api.save",
    "meta_analysis": "api.meta_analysis",
    "posterior": "api.posterior",
    "power": "api.power",
    "prior_shift": "api.bayes",
    "reproduce": "papers.reproduce",
    "rope": "api.bayes",
    "sample_size": "api.sample_size",
    "sampling_distribution": "api.sampling_distribution",
    "save": "api.save",
    "simulate": "api.simulate",
    "sweep": "api.sweep",
    "test": "api.test",
    "trials_needed": "api.power",
    "write_table": "api.write_table",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cogsure' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"cogsure.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
