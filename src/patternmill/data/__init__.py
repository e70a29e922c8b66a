"""Baskets and sequences in memory, as integer ids and their labels."""
