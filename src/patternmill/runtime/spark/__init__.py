"""Running the package's code in Spark tasks. Both the readers and the engine do."""
