"""How good is this clustering? Exact, fast scores, against reference labels or from the points."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clustergauge.analysis.curve import curve
    from clustergauge.analysis.distinct import distinct
    from clustergauge.analysis.embeddings import rank_embeddings
    from clustergauge.analysis.explaining import explain
    from clustergauge.analysis.matching import match
    from clustergauge.analysis.rank import rank
    from clustergauge.analysis.study import study
    from clustergauge.analysis.sweep import sweep
    from clustergauge.analysis.verbs import assess, compare, silhouettes
    from clustergauge.errors import (
        ClustergaugeError,
        InputError,
        InputWarning,
        MissingExtraError,
        UndefinedMeasureError,
    )
    from clustergauge.inputs.graph import Graph
    from clustergauge.inputs.groups import Groups
    from clustergauge.inputs.labelled_pairs import LabelledPairs
    from clustergauge.inputs.links import Links
    from clustergauge.inputs.memberships import Memberships
    from clustergauge.inputs.tree import Tree
    from clustergauge.measures.continuous import continuous_mi
    from clustergauge.measures.graphs.graph import (
        conductance,
        edge_coverage,
        map_equation,
        modularity,
        normalized_cut,
    )
    from clustergauge.measures.groups.overlap import best_match_f1, omega, overlapping_nmi
    from clustergauge.measures.inference import Interval
    from clustergauge.measures.labels.contingency import Contingency, PairCounts
    from clustergauge.measures.labels.information import (
        ami,
        completeness,
        conditional_entropy,
        entropy,
        expected_mi,
        homogeneity,
        mi,
        nmi,
        normalized_vi,
        reduced_mi,
        v_measure,
        vi,
    )
    from clustergauge.measures.labels.matching import (
        accuracy,
        f_measure,
        inverse_purity,
        normalized_accuracy,
        pair_sets_index,
        purity,
        split_join,
    )
    from clustergauge.measures.labels.pairs import (
        adjusted_fmi,
        adjusted_wallace,
        ari,
        fmi,
        pair_correlation,
        pair_f1,
        pair_jaccard,
        pair_precision,
        pair_recall,
        rand,
    )
    from clustergauge.measures.labels.per_row import (
        bcubed_f1,
        bcubed_precision,
        bcubed_recall,
        cluster_f1,
        cluster_precision,
        cluster_recall,
        element_centric,
    )
    from clustergauge.measures.links.links import link_f1, link_precision, link_recall
    from clustergauge.measures.neighbors.batches import (
        batch_silhouette,
        bras,
        ilisi,
        isolated_labels,
        kbet,
    )
    from clustergauge.measures.neighbors.cohesion import cohesion
    from clustergauge.measures.neighbors.neighbors import clisi, graph_connectivity, neighbor_purity
    from clustergauge.measures.neighbors.search import Neighbors
    from clustergauge.measures.points.centroid import (
        between_ss,
        calinski_harabasz,
        davies_bouldin,
        pbm,
        simplified_silhouette,
        total_ss,
        within_ss,
        xie_beni,
    )
    from clustergauge.measures.points.density import dbcv
    from clustergauge.measures.points.distance import c_index, dunn, point_biserial
    from clustergauge.measures.points.silhouette import macro_silhouette, silhouette
    from clustergauge.measures.registry import Measure, list_measures
    from clustergauge.measures.soft.soft import (
        fuzzy_ari,
        fuzzy_rand,
        fuzzy_silhouette,
        partition_coefficient,
        partition_entropy,
    )
    from clustergauge.measures.trees.tree import cophenetic_correlation, dendrogram_purity
    from clustergauge.results.changes import ChangeExplanation
    from clustergauge.results.cluster_explanation import (
        GraphExplanation,
        GroupsExplanation,
        PointsExplanation,
    )
    from clustergauge.results.curve import Curve
    from clustergauge.results.distinct import Distinctness
    from clustergauge.results.explanation import Explanation, SampleExplanation
    from clustergauge.results.matching import Matching
    from clustergauge.results.pair_explanation import LinksExplanation, PairsExplanation
    from clustergauge.results.ranking import Candidate, Ranking
    from clustergauge.results.scores import Scores, Silhouettes
    from clustergauge.results.study import Study

__version__ = "0.1.0"

__all__ = [
    "Candidate",
    "ChangeExplanation",
    "ClustergaugeError",
    "Contingency",
    "Curve",
    "Distinctness",
    "Explanation",
    "Graph",
    "GraphExplanation",
    "Groups",
    "GroupsExplanation",
    "InputError",
    "InputWarning",
    "Interval",
    "LabelledPairs",
    "Links",
    "LinksExplanation",
    "Matching",
    "Measure",
    "Memberships",
    "MissingExtraError",
    "Neighbors",
    "PairCounts",
    "PairsExplanation",
    "PointsExplanation",
    "Ranking",
    "SampleExplanation",
    "Scores",
    "Silhouettes",
    "Study",
    "Tree",
    "UndefinedMeasureError",
    "accuracy",
    "adjusted_fmi",
    "adjusted_wallace",
    "ami",
    "ari",
    "assess",
    "batch_silhouette",
    "bcubed_f1",
    "bcubed_precision",
    "bcubed_recall",
    "best_match_f1",
    "between_ss",
    "bras",
    "c_index",
    "calinski_harabasz",
    "clisi",
    "cluster_f1",
    "cluster_precision",
    "cluster_recall",
    "cohesion",
    "compare",
    "completeness",
    "conditional_entropy",
    "conductance",
    "continuous_mi",
    "cophenetic_correlation",
    "curve",
    "davies_bouldin",
    "dbcv",
    "dendrogram_purity",
    "distinct",
    "dunn",
    "edge_coverage",
    "element_centric",
    "entropy",
    "expected_mi",
    "explain",
    "f_measure",
    "fmi",
    "fuzzy_ari",
    "fuzzy_rand",
    "fuzzy_silhouette",
    "graph_connectivity",
    "homogeneity",
    "ilisi",
    "inverse_purity",
    "isolated_labels",
    "kbet",
    "link_f1",
    "link_precision",
    "link_recall",
    "list_measures",
    "macro_silhouette",
    "map_equation",
    "match",
    "mi",
    "modularity",
    "neighbor_purity",
    "nmi",
    "normalized_accuracy",
    "normalized_cut",
    "normalized_vi",
    "omega",
    "overlapping_nmi",
    "pair_correlation",
    "pair_f1",
    "pair_jaccard",
    "pair_precision",
    "pair_recall",
    "pair_sets_index",
    "partition_coefficient",
    "partition_entropy",
    "pbm",
    "point_biserial",
    "purity",
    "rand",
    "rank",
    "rank_embeddings",
    "reduced_mi",
    "silhouette",
    "silhouettes",
    "simplified_silhouette",
    "split_join",
    "study",
    "sweep",
    "total_ss",
    "v_measure",
    "vi",
    "within_ss",
    "xie_beni",
]

# A name's module is imported when the name is first used, so that one score loads little else.
_MODULES = {
    "analysis.curve": "curve",
    "analysis.distinct": "distinct",
    "analysis.embeddings": "rank_embeddings",
    "analysis.explaining": "explain",
    "analysis.matching": "match",
    "analysis.rank": "rank",
    "analysis.study": "study",
    "analysis.sweep": "sweep",
    "analysis.verbs": "assess compare silhouettes",
    "errors": "ClustergaugeError InputError InputWarning MissingExtraError UndefinedMeasureError",
    "inputs.graph": "Graph",
    "inputs.groups": "Groups",
    "inputs.labelled_pairs": "LabelledPairs",
    "inputs.links": "Links",
    "inputs.memberships": "Memberships",
    "inputs.tree": "Tree",
    "measures.continuous": "continuous_mi",
    "measures.graphs.graph": "conductance edge_coverage map_equation modularity normalized_cut",
    "measures.groups.overlap": "best_match_f1 omega overlapping_nmi",
    "measures.inference": "Interval",
    "measures.labels.contingency": "Contingency PairCounts",
    "measures.labels.information": (
        "ami completeness conditional_entropy entropy expected_mi homogeneity mi nmi "
        "normalized_vi reduced_mi v_measure vi"
    ),
    "measures.labels.matching": (
        "accuracy f_measure inverse_purity normalized_accuracy pair_sets_index purity split_join"
    ),
    "measures.labels.pairs": (
        "adjusted_fmi adjusted_wallace ari fmi pair_correlation pair_f1 pair_jaccard "
        "pair_precision pair_recall rand"
    ),
    "measures.labels.per_row": (
        "bcubed_f1 bcubed_precision bcubed_recall cluster_f1 cluster_precision cluster_recall "
        "element_centric"
    ),
    "measures.links.links": "link_f1 link_precision link_recall",
    "measures.neighbors.batches": "batch_silhouette bras ilisi isolated_labels kbet",
    "measures.neighbors.cohesion": "cohesion",
    "measures.neighbors.neighbors": "clisi graph_connectivity neighbor_purity",
    "measures.neighbors.search": "Neighbors",
    "measures.points.centroid": (
        "between_ss calinski_harabasz davies_bouldin pbm simplified_silhouette total_ss "
        "within_ss xie_beni"
    ),
    "measures.points.density": "dbcv",
    "measures.points.distance": "c_index dunn point_biserial",
    "measures.points.silhouette": "macro_silhouette silhouette",
    "measures.registry": "Measure list_measures",
    "measures.soft.soft": (
        "fuzzy_ari fuzzy_rand fuzzy_silhouette partition_coefficient partition_entropy"
    ),
    "measures.trees.tree": "cophenetic_correlation dendrogram_purity",
    "results.cluster_explanation": "GraphExplanation GroupsExplanation PointsExplanation",
    "results.curve": "Curve",
    "results.distinct": "Distinctness",
    "results.changes": "ChangeExplanation",
    "results.explanation": "Explanation SampleExplanation",
    "results.matching": "Matching",
    "results.pair_explanation": "LinksExplanation PairsExplanation",
    "results.ranking": "Candidate Ranking",
    "results.scores": "Scores Silhouettes",
    "results.study": "Study",
}

if not TYPE_CHECKING:  # a type checker would accept any name at all

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
