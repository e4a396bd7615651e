"""The loops of `loops`, from the same source."""

from clustergauge.kernels.compiled.jit import kernel
from clustergauge.kernels.merging import loops

join = kernel()(loops.join)
lay_out = kernel()(loops.lay_out)
meet = kernel()(loops.meet)
add_up = kernel()(loops.add_up)
