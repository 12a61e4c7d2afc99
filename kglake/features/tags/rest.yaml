# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

describe:
  /*:
    tags: The labels or IRIs of tags.
    broader: The label or IRI of the broader tag.
    split: Read each text as a list that a person typed, such as `finance, gdpr`.
  /tags/*define:
    synonyms: Other names for the term.
    owners: The names of those who look after the term.
    related: The labels or IRIs of related terms.
    force: Go on even if a sensitive tag loses protection by it.
  /tags/define:
    definition: What the term means. An empty one removes the definition.
    label: The term's label in this language.
    language: The language of the definition, label and synonyms, such as `de`.
    broader: The labels or IRIs of the terms to place it under.
    follows_lineage: Whether what is made from a tagged field inherits the tag.
  /tags/undefine:
    language: Remove all that is said in this language.
  /tags/accept:
    tags: Only these suggested tags. Without any, all are accepted.
  /tags/dismiss:
    tags: Only these suggested tags. Without any, all are dismissed.
  /tags/suggestions:
    ref: Only those at or under this resource.

exchange:
  /import/*:
    name: The name of the glossary. An import replaces the earlier one of the same name.
    force: Go on even if a sensitive tag loses protection by it.
    terms: The terms, each with its definition and other names.
    files: RDF files with SKOS concepts. Give these or `graph`.
    graph: The IRI of a named graph with SKOS concepts.

calls:
  /tags/add: |-
    --json '{"ref": "shop/raw/customers.csv#email", "tags": ["pii"]}'
