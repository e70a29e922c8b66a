"""Plots of results, and the page that gathers them."""
