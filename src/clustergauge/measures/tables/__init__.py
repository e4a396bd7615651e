"""Two labelings as a kind of input: the sums of their table, its jackknife and its shuffles."""
