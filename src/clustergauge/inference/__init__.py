"""How far a score can be trusted: intervals, chance levels and paired tests.

`interval` and the two paired tests raise `UndefinedMeasureError`, with the reason, where there is
no sound answer.
"""

from clustergauge.inference.chance import chance_levels
from clustergauge.inference.intervals import interval
from clustergauge.inference.paired import paired_p_value, paired_p_value_of_points

__all__ = ["chance_levels", "interval", "paired_p_value", "paired_p_value_of_points"]
