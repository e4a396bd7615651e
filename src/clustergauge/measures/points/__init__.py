"""Labelled points as a kind of input: their shuffles, and the sampling error of a silhouette."""
