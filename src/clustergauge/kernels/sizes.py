"""The sizes at which kernels change method, and the sizes of their tasks.

They never depend on the number of threads, so the order of every sum is fixed. Tests shrink them
to send small input down each path.
"""

import math
import os

# From these sizes on, compiled code is the quicker once it is loaded.
COMPILED_ROWS = 50_000
COMPILED_SIZE_PAIRS = 100
COMPILED_CELLS = 200
COMPILED_COORDINATES = 50_000
COMPILED_POINTS = 200

# Multiplies the forecast wait for compiled code. With Numba's compiler switched off, NumPy is far
# quicker than the same kernels run as Python.
PRICE_OF_COMPILING = math.inf if os.environ.get("NUMBA_DISABLE_JIT", "").strip("0 ") else 1.0

# From this many points on, bounds save more distances than they cost.
PRUNED_POINTS = 3_000

# One task's share of a pass over rows, and of a pass over coordinates.
TASK_ROWS = 1 << 19
TASK_COORDINATES = 1 << 21

# Numbers in a working array of NumPy's that must stay in the cache.
CACHED_ENTRIES = 1 << 17

# Cells that a matching's search visits in one call, and in all for each cell of the table
# before an auction takes over.
SEARCHED_CELLS = 1 << 21
SEARCHES_PER_CELL = 64

# A table with more cells than this, and more cells than rows, is counted by sorting.
DENSE_CELLS = 1 << 12

# Two arrays of integers with fewer rows than this are counted without being read as labels.
SHORTCUT_ROWS = 500_000

# Up to this many rows, one thread counts a sparse table sooner than several can.
UNSHARED_ROWS = 1 << 21

# Rows on each side of a distance tile: for compiled code, and for a matrix held in NumPy.
COMPILED_PANEL = 1024
BLOCK_PANEL = 512

# From this many dimensions on, a matrix product beats taking differences.
PRODUCT_COLUMNS = 24

# Bounds on mean distances cost more than they save when clusters average fewer rows than this.
BOUNDED_CLUSTER_ROWS = 24

# Multiplies the forecast time of summing distances column by column, which must beat pairs.
COLUMN_COST = 1.0

# A sparse matrix with at most this many entries, zeros included, is handled as a dense one.
DENSIFIED_ENTRIES = 1 << 20

# Rows that a device counts at a time.
DEVICE_ROWS = 1 << 22

# Numbers in one of a device's working arrays, and rows on each side of its distance tiles.
DEVICE_ENTRIES = 1 << 24
DEVICE_PANEL = 4096

# In Dask's passes over pairs: a sorted partition's coordinates, and the fewest rows worth a task.
PARTITION_COORDINATES = 1 << 23
PARTITION_TASK_ROWS = 4096

# The directions that bound a cluster's distances, its axes and its skew, fill a vector register.
DIRECTIONS = 16
