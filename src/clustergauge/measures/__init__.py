"""A folder for each family of measures. Importing a module of formulas registers them."""

# The modules of formulas, in the order in which their measures are listed.
FORMULAS = (
    *("labels.pairs", "labels.information", "labels.matching", "labels.per_row"),
    *("sampled.estimates", "links.links", "links.labelled"),
    *("points.silhouette", "points.distance", "points.centroid", "points.density"),
    *("neighbors.cohesion", "groups.overlap", "graphs.graph", "soft.soft"),
    *("neighbors.neighbors", "neighbors.batches", "trees.tree"),
)
