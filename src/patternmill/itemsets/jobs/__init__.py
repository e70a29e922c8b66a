"""The itemset algorithms as MapReduce jobs, each written once for every engine."""
