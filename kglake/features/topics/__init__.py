"""The organization of a catalog: an optimised graph, the tree of topics that people browse, and learned tags."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "exports.skos tags.suggest topics.* organize browse"},
    values={
        "browse": "Topic TopicTable TopicView",
        "reports": "NavigationScore OrganizeReport TaxonomyScore TopicUpdate",
        "skos": "SkosExport",
        "suggestions": "SuggestReport",
    },
    settings={"settings": "embedding_model"},
    commands={"commands": "organize browse topic export tag"},
    pages=["pages"],
    jobs={"find": "organize browse topic"},
)
