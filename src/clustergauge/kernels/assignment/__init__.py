"""The best one-to-one matching in a sparse table."""
