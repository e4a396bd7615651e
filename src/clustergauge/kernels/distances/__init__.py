"""Loops over points: centroids, tiles of distances, and bounds that skip tiles."""
