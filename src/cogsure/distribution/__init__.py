"""The central type, `Distribution`, and what labels it."""

from cogsure.core.labels import Flag, Flags, Quantity, notes
from cogsure.distribution.core import Distribution
from cogsure.distribution.region import Region

__all__ = ["Distribution", "Flag", "Flags", "Quantity", "Region", "notes"]
