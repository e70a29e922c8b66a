"""Frequent itemsets, association rules and sequential patterns, on a laptop or a cluster.

The public names are listed in __init__.pyi. Each is imported at first use, so that
`patternmill --help` loads no Numba.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
