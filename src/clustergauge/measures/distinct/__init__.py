"""Whether neighbouring clusters are distinct, by tests that allow for labels fitted to the rows."""
