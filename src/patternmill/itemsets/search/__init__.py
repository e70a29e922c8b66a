"""The compiled depth-first search behind every itemset miner. docs/architecture.md explains it."""
