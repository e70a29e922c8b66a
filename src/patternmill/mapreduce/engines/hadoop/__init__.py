"""The Hadoop engine: each job is one run of Hadoop Streaming."""

from patternmill.mapreduce.engines.hadoop.engine import HadoopEngine

__all__ = ["HadoopEngine"]
