"""The PUMA jobs, one file for each kind of input."""
