"""Where the rows are: in memory, in Dask or on a device. Each offers the same few primitives."""
