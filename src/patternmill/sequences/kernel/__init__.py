"""The compiled search: depth first over patterns, each with the events at which its matches end."""
