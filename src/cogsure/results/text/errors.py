"""The messages of errors that a result keeps."""

import re

# The folders of an absolute path. Only between quotes can their names be told to hold spaces.
_FOLDERS = re.compile(
    r"""(?<=['"])(?:[A-Za-z]:)?(?:[\\/]+[^\\/'"\n]+)+[\\/]+"""
    r"""|(?<![^\s(=])(?:[A-Za-z]:)?(?:[\\/]+[^\\/'"\s]+)+[\\/]+"""
)


def shareable(message: str) -> str:
    """An error of the user's own function may name a file, and its folders often name the user.

    >>> shareable("No such file: '/home/A Smith/grid.npy', so x / y and 1/2/3 failed in /opt/a.py")
    "No such file: 'grid.npy', so x / y and 1/2/3 failed in a.py"
    """
    return _FOLDERS.sub("", message)
