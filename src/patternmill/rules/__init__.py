"""Association rules: generation, measures, pruning and recommendation."""
