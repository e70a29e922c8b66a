"""Baskets from files, tables and matrices."""

from collections.abc import Sequence
from typing import Any

from patternmill.data.baskets import Baskets
from patternmill.formats.choice import BasketOptions
from patternmill.formats.opening import is_plain_rows, open_source, stays_where_it_is
from patternmill.formats.options import Reading
from patternmill.formats.scan import BasketScan
from patternmill.formats.source import column_names
from patternmill.runtime.options import refuses_unknown_keywords
from patternmill.runtime.work import Work


@refuses_unknown_keywords
def scan_baskets(
    source: Any,
    *,
    basket: str | Sequence[str] | None = None,
    item: str | None = None,
    layout: str | None = None,
    columns: Sequence[Any] | None = None,
    bins: int = 4,
    item_separator: str | None = None,
    ignore_case: bool = False,
    format: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool = True,
    skip_rows: int = 0,
    sheet: str | None = None,
) -> BasketScan:
    """Describe baskets without loading them. An engine then reads them split by split.

    Args:
        source: A file, folder, glob or URI; "-" for standard input; a data frame, a matrix or lists.
        basket: The column, or columns, that say which basket a row belongs to.
        item: The column of items. Without `basket`, each of its cells is a list.
        layout: "long", "lists", "lines", "onehot" or "table". By default, what the data shows.
        columns: The columns to use of a one-hot or attribute table, or the names of a matrix's columns.
        bins: The number of quantile bins for each numeric attribute.
        item_separator: What stands between the items in one cell.
        ignore_case: Merge labels that differ only in case, in lower case.
        format: "csv", "tsv", "parquet", "jsonl", "xlsx", "dat" or "spmf". By default, the extension's.
        separator: What stands between the cells of a text file.
        decimal: The decimal mark, "." or ",".
        encoding: Needed unless the text is UTF-8, UTF-16 or Windows-1252.
        header: With False, the columns are called "1", "2" and so on.
        skip_rows: The number of lines to skip at the top of each file.
        sheet: The sheet of a workbook.
    """
    keys, chosen = column_names(basket, "basket"), column_names(columns, "columns")
    options = BasketOptions(keys, item, layout, chosen, bins, item_separator, ignore_case, decimal)
    wanted = (*keys, *chosen) if item is None else (*keys, item)
    reading = Reading(
        format,
        separator,
        decimal,
        encoding,
        header,
        skip_rows,
        sheet,
        wanted,
        all_columns=item is None and not chosen,
        lines=False if wanted else None if layout is None else layout == "lines",
        short_rows=layout in ("table", "lines"),
    )
    return BasketScan(open_source(source, reading, layout, chosen), options.choose)


def read_baskets(
    source: Any, *, threads: int | None = None, progress: bool | None = None, **options: Any
) -> Baskets:
    """Load baskets into memory. The source and the options are those of `scan_baskets`.

    >>> read_baskets({"order": [1, 1, 2], "product": ["tea", "milk", "tea"]}, basket="order", item="product")
    <Baskets: 2 baskets of 2 items>
    """
    work = Work(threads, progress=progress)
    return scan_baskets(source, **options).read(work)


def as_baskets(data: Any, work: Work | None = None, *, lazy: bool = False) -> Baskets | BasketScan:
    """Whatever `mine_*` was given, as baskets in memory or as a scan. With `lazy`, files are not loaded."""
    if isinstance(data, Baskets | BasketScan):
        return data
    if is_plain_rows(data, "baskets"):
        return Baskets.from_lists(data, work)
    scan = scan_baskets(data)
    return scan if stays_where_it_is(data, scan.source, lazy) else scan.read(work)
