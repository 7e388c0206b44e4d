"""Constant drift between bounds that are 2·boundary / (1 + exp(collapse·t)) apart."""

from scipy.special import expit

from cogsure.models.diffusion.varying.process import Process

PROCESS = Process(
    ("drift", "boundary", "collapse"),
    evidence=lambda time, at: at["drift"] * time,
    separation=lambda time, at: 2 * at["boundary"] * expit(-at["collapse"] * time),
)
log_density, survival, decide = PROCESS.log_density, PROCESS.survival, PROCESS.decide
