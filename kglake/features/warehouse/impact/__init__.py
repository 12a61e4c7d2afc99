"""Works out what events reach, and what policies make of that."""
