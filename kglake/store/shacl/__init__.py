"""The SHACL gate: finds the nodes that a change can affect, and has pySHACL judge them."""
