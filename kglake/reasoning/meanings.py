"""What each rule says, in words."""

from __future__ import annotations

from kglake.reasoning.clauses import NAMED
from kglake.reasoning.feature_rules import feature_rules

_MEANINGS = {
    "lineage-tag": "a tag follows value lineage, unless it is stopped",
    "lineage-property": "a field that is carried forward keeps its properties, unless they are stopped",
    "stored-lineage": "a stored field or table is made from another, directly or through in-flight fields",
    "in-flight-lineage": "an in-flight field carries the values of a stored one",
    "distribution": "a file that holds a table's rows is a distribution of it",
    "eq-sym": "sameAs holds both ways",
    "eq-trans": "sameAs is transitive",
    "eq-rep-s eq-rep-p eq-rep-o": "what holds of a thing holds of one that is the same",
    "eq-diff1 eq-diff2 eq-diff3": "things are both the same and different",
    "prp-dom": "a property's subjects are in its domain",
    "prp-rng": "a property's values are in its range",
    "prp-fp": "a functional property has one value",
    "prp-ifp": "a value of an inverse-functional property has one subject",
    "prp-irp": "an irreflexive property links a thing to itself",
    "prp-symp": "the property is symmetric",
    "prp-asyp": "an asymmetric property holds both ways",
    "prp-trp": "the property is transitive",
    "prp-spo1": "a subproperty implies its superproperty",
    "prp-spo2": "a chain of properties implies this one",
    "prp-pdw prp-adp": "disjoint properties link the same pair",
    "prp-inv1 prp-inv2": "the properties are inverses",
    "prp-key": "members of a class that share its key are the same",
    "prp-npa1 prp-npa2": "a triple holds that is asserted not to",
    "cls-nothing2": "something is a member of owl:Nothing",
    "cls-int1": "a member of every part is in the intersection",
    "cls-com": "something is in both a class and its complement",
    "cls-svf1 cls-svf2": "it has some value of the kind that the restriction asks for",
    "cls-avf": "the restriction allows only values of this class",
    "cls-hv1": "members of the restriction have its value",
    "cls-hv2": "it has the value that defines the restriction",
    "cls-maxc1 cls-maxqc1 cls-maxqc2": "there is a value where none is allowed",
    "cls-maxc2 cls-maxqc3 cls-maxqc4": "only one value is allowed, so these are the same",
    "cls-oo": "the class lists it as a member",
    "cax-sco": "a member of a subclass is a member of the class",
    "cax-dw cax-adc": "disjoint classes share a member",
    "dt-type2": "the datatype holds this value",
    "dt-eq": "the literals have one value",
    "dt-diff": "different literals would have to be the same",
    "dt-not-type": "a literal is not a value of the datatype that it must have",
    "scm-sco": "subClassOf is transitive",
    "scm-eqc1": "equivalent classes are subclasses of each other",
    "scm-eqc2": "classes that are subclasses of each other are equivalent",
    "scm-spo": "subPropertyOf is transitive",
    "scm-eqp1": "equivalent properties are subproperties of each other",
    "scm-eqp2": "properties that are subproperties of each other are equivalent",
    "scm-dom1 scm-rng1": "a superclass of a domain or range is one too",
    "scm-dom2 scm-rng2": "a subproperty has its superproperty's domain and range",
    "scm-hv scm-svf1 scm-svf2 scm-avf1 scm-avf2": "one restriction implies the other",
    "scm-int": "an intersection is a subclass of each part",
    "scm-uni": "each part is a subclass of the union",
}
MEANINGS = {name: meaning for names, meaning in _MEANINGS.items() for name in names.split()}


def meaning_of(rule: str) -> str:
    if rule.startswith(NAMED):
        return "an admin's rule, which `kglake rule show` prints"
    return next((each.MEANINGS for each in feature_rules() if rule in each.MEANINGS), MEANINGS)[rule]
