"""The navigation model of Nargesian et al., "Optimizing Organizations for Navigating Data Lakes", on plain arrays."""

from kglake.discovery.navigation.drift import Drift, drift
from kglake.discovery.navigation.files import read_inputs, to_json
from kglake.discovery.navigation.inputs import Inputs
from kglake.discovery.navigation.methods import METHODS, Method, organize
from kglake.discovery.navigation.model import Scores, score
from kglake.discovery.navigation.organization import Dimension, Organization, attribute_of, leaf, tag_of, tag_state

__all__ = [
    "METHODS",
    "Dimension",
    "Drift",
    "Inputs",
    "Method",
    "Organization",
    "Scores",
    "attribute_of",
    "drift",
    "leaf",
    "organize",
    "read_inputs",
    "score",
    "tag_of",
    "tag_state",
    "to_json",
]
