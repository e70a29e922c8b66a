"""Sequential patterns: the tuned miner, the MapReduce algorithms and the result types."""
