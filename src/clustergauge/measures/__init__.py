"""A folder for each family of measures. Importing its formulas registers them, in this order."""

# isort: off
from clustergauge.measures.labels import pairs as pairs
from clustergauge.measures.labels import information as information
from clustergauge.measures.labels import matching as matching
from clustergauge.measures.labels import per_row as per_row
from clustergauge.measures.sampled import estimates as estimates
from clustergauge.measures.points import silhouette as silhouette
from clustergauge.measures.points import distance as distance
from clustergauge.measures.points import centroid as centroid
from clustergauge.measures.points import density as density
from clustergauge.measures.neighbors import cohesion as cohesion
from clustergauge.measures.groups import overlap as overlap
from clustergauge.measures.graphs import graph as graph
from clustergauge.measures.soft import soft as soft
from clustergauge.measures.neighbors import neighbors as neighbors
from clustergauge.measures.neighbors import batches as batches
from clustergauge.measures.trees import tree as tree
