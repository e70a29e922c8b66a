"""The result of mining itemsets."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from patternmill.data.ragged import ID_LIST
from patternmill.formats.scan import BasketScan
from patternmill.results.matching import BasketResult
from patternmill.results.store import LocalStore

if TYPE_CHECKING:
    from patternmill.rules.result import Rules


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets(BasketResult):
    """Frequent itemsets, with the columns `items`, `count` and `support`. Items are in label order."""

    schema = pa.schema([("items", ID_LIST), ("count", pa.int64())])
    sides = ("items",)
    noun = "itemsets"

    def rules(self, **options: Any) -> "Rules":
        """The rules that split these itemsets in two.

        Takes `min_confidence` (0.5 by default), `min_lift`, `antecedent`, `consequent`, `max_consequent`,
        `top_k`, `threads`, `memory_limit` and `progress`, as `mine_rules` does. Sides that are not among
        the itemsets are counted on the data; a result that was loaded from a file needs it as `data`.
        """
        if not isinstance(self.store, LocalStore) or isinstance(self.data, BasketScan):
            from patternmill.itemsets.jobs.rules import rules_on_engine

            return rules_on_engine(self, **options)
        from patternmill.rules.generate import rules_from

        return rules_from(self, **options)
