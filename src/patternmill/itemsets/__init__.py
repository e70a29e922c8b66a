"""Frequent itemsets: the tuned miner, the published algorithms and the result type."""
