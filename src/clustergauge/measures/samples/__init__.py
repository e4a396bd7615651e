"""A sample of entities as a kind of input: its record, and its sampling error."""
