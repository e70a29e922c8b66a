"""The result of mining itemsets."""

from dataclasses import dataclass

import pyarrow as pa

from patternmill.data.ragged import ID_LIST
from patternmill.results.base import Result


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets(Result):
    """Frequent itemsets, with the columns `items`, `count` and `support`. Items are in label order."""

    schema = pa.schema([("items", ID_LIST), ("count", pa.int64())])
    sides = ("items",)
    noun = "itemsets"
