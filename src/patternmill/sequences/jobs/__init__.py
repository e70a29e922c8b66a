"""The sequence algorithms as MapReduce jobs."""
