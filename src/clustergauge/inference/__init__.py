"""How far a score can be trusted: intervals, chance levels and paired tests.

What is particular to a measure or a kind of input comes from the registry. `interval` and
`paired_p_value` raise `UndefinedMeasureError`, with the reason, where there is no sound answer.
"""

from clustergauge.inference.intervals import Interval, interval
from clustergauge.inference.paired import paired_p_value
from clustergauge.inference.permutations import Chance, chance_levels

__all__ = ["Chance", "Interval", "chance_levels", "interval", "paired_p_value"]
