"""The one ranking of losses, by which every writer chooses a union's branch.

The encoder counts each loss in each branch that takes the value, at any depth. The branch with the
fewest of the worst loss wins, then of the next, and so on. Rows, columns, defaults, JSON and the
command all choose there; they differ only in how their scalars are spelled.
"""

from avrocore._model.fit import Loss

WORST_FIRST = (
    Loss.FOREIGN,
    Loss.DROPPED,
    Loss.DROPPED_NULL,
    Loss.NARROWED,
    Loss.CONVERTED,
    Loss.FILLED,
    Loss.RESPELLED,
)
