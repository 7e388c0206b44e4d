"""How a `TimedLikelihood`'s data sets are laid out.

y is (N, 4, T). n is (N, rows, K), with a column for each kind of trial: first the rows of `Kind`,
then the model's inputs, then the weights of any `ParameterMap`.
"""

from enum import IntEnum

#: The rows of y. A weight of 0 pads a short data set.
RT, RESPONSE, KIND, WEIGHT = range(4)
#: The response of a trial that is known only to have outlasted its deadline.
TIMED_OUT = -1
#: Contaminants are uniform from 0 to so many seconds, or to the slowest RT if that is later. Over a
#: shorter span they would pass for ordinary errors, and the drift would come out too high.
GUESSING = 3.0
#: Fast guesses are uniform up to this time, which is too soon for most decisions.
HASTY = 0.3


class Kind(IntEnum):
    #: How many trials there are of it, and the T of a simulated y.
    COUNT = 0
    LENGTH = 1
    #: The cell that it belongs to.
    CELL = 2
    SIGN = 3
    #: The RTs that could be seen, and what `Late` became of slower ones.
    LOW = 4
    HIGH = 5
    LATE = 6
    #: Contaminants are uniform from 0 to this RT.
    REACH = 7


class Late(IntEnum):
    #: Their number is not used, and `COUNT` is of the others.
    TRUNCATED = 0
    #: Their number is not used, but `COUNT` includes them, as it does in a plan.
    DROPPED = 1
    CENSORED = 2
