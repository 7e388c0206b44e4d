"""`Model`: what every model declares, whichever estimator fits it."""

from typing import Protocol

from cogsure.core.columns import Layout
from cogsure.core.labels import Quantity
from cogsure.core.works import Citation


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def citation(self) -> Citation | None:
        """What a paper would call it; None for a model that is known only by its name."""

    @property
    def conventions(self) -> str:
        """What a reader must know to compare these parameters with others."""

    @property
    def parameters(self) -> tuple[Quantity, ...]: ...

    @property
    def free(self) -> tuple[str, ...]:
        """The parameters that a simulation is given; any others follow from them."""

    @property
    def layouts(self) -> tuple[Layout, ...]:
        """The forms that its data may take, trials first."""
