"""Brute-force definitions, in plain Python, that the tests hold every algorithm to."""
