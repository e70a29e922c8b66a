"""The Spark engine: a job is mapInArrow, repartition, sortWithinPartitions and mapInArrow."""

from patternmill.mapreduce.engines.spark.engine import SparkEngine

__all__ = ["SparkEngine"]
