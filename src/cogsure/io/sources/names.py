"""Headers that name the person, in the usual programs and packages."""

import re
from collections.abc import Sequence

from cogsure.io.sources.fields import header_words

# In order of preference.
_STEMS = (
    *("participant", "subject", "subj", "sub", "person", "pid", "ppt", "sid", "observer"),
    *("prolific", "worker", "respondent", "sona", "id"),
)
_NAME = re.compile(
    rf"(?:mturk|id)??({'|'.join(_STEMS)})s?"
    r"(?:private|public)?(?:p?ids?|idx|index|nr|no|num|number|code|name)?"
)


def _stem(header: str) -> str | None:
    found = _NAME.fullmatch("".join(header_words(header)))
    return found[1] if found else None


def names_people(header: str) -> bool:
    return _stem(header) is not None


def people_headers(headers: Sequence[str]) -> list[str]:
    """Those such as subjID, subjects or workerId, the likeliest first."""
    return sorted(filter(names_people, headers), key=lambda name: _STEMS.index(str(_stem(name))))
