"""The thirteen PUMA MapReduce benchmarks, with their generators and a suite that validates them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
