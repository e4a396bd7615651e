"""The formulas, one file to a family. Importing a family registers its measures, in this order."""

# isort: off
from clustergauge.measures import pairs as pairs
from clustergauge.measures import information as information
from clustergauge.measures import reduced as reduced
from clustergauge.measures import matching as matching
from clustergauge.measures import per_row as per_row
from clustergauge.measures import entities as entities
from clustergauge.measures import sampled as sampled
from clustergauge.measures import silhouette as silhouette
from clustergauge.measures import distance as distance
from clustergauge.measures import concordance as concordance
from clustergauge.measures import centroid as centroid
from clustergauge.measures import density as density
from clustergauge.measures import overlap as overlap
from clustergauge.measures import graph as graph
from clustergauge.measures import soft as soft
from clustergauge.measures import neighbors as neighbors
from clustergauge.measures import batches as batches
from clustergauge.measures import tree as tree
