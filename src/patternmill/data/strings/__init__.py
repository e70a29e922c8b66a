"""Columns of byte strings and the kernels on them. Nothing here knows a job or an engine."""
