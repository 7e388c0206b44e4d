"""R's model formulas. Their text is parsed here, and never run as code."""

from cogsure.io.columns.formulas.designs import Formulas, build_designs, split_scales, variables
from cogsure.io.columns.formulas.limits import check_designs
from cogsure.io.columns.formulas.matrix import model_matrix

__all__ = [
    "Formulas",
    "build_designs",
    "check_designs",
    "model_matrix",
    "split_scales",
    "variables",
]
