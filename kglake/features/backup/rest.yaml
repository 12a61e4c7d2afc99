# The jobs and arguments of this feature's operations, for the REST reference. See kglake/web/descriptions.py.

operate:
  /*:
  /backup:
    part: One part, named as in the list of parts. Without it you get the whole backup.
    size: Give only so many bytes from the start of the part.
    sha256: The checksum by which to find content that lies outside the home.
  /check:
    full: Also compare the inferences with owlrl's, and stored files with their checksums. This is slow.
    repair: First make the store again from the commit log, and correct the inferences.
