"""The central type, `Distribution`, and what labels it."""

from cogsure.distribution.core import Distribution
from cogsure.distribution.labels import Flag, Flags, Quantity, notes
from cogsure.distribution.region import Region

__all__ = ["Distribution", "Flag", "Flags", "Quantity", "Region", "notes"]
