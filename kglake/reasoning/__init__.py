"""OWL 2 RL: the rules, their upkeep within each commit, and proofs. Rule names are those of the W3C profile."""
