"""Other libraries' interfaces on patternmill's miners."""
