"""Reading and writing files: against pandas with mlxtend, against the bare libraries, and as inputs grow."""

import csv
import gzip
import logging
import tempfile
from pathlib import Path

from benchmarks import file_inputs
from benchmarks.file_inputs import LOG, NAMED
from benchmarks.harness import (
    Entry,
    check_agreement,
    chosen,
    measure,
    print_header,
    print_row,
    print_verdict,
    shared_file,
)

RETAIL = {"basket": "InvoiceNo", "item": "StockCode"}
RETAIL_COUNT, RETAIL_CONFIDENCE = 200, 0.5
MOST_TIMES_BARE = 2

logging.getLogger("patternmill").setLevel(logging.ERROR)  # or each repeat would give its notices again

SIZES = (1_000, 1_000_000, 10_000_000)
# A sheet holds about a million rows.
EXCEL_SIZES = (1_000, 20_000, 200_000)
READ = {
    "orders.csv": NAMED,
    "orders.csv.gz": NAMED,
    "orders-utf16.csv": NAMED,
    "folder-of-files": NAMED,
    "orders.parquet": NAMED,
    "orders.jsonl": NAMED,
    "orders.xlsx": NAMED,
    "lists.csv": {"item": "items"},
    "lists.parquet": {},
    "lines.csv": {},
    "lines.dat": {},
    "onehot.csv": {},
    "table.csv": {"layout": "table"},
    "log-iso.csv": LOG,
    "log-day-first.csv": LOG,
    "all-items-distinct.csv": NAMED,
    "all-rows-equal.csv": {"layout": "lines"},
    "very-long-lines.csv": {"layout": "lines"},
}
RESULT_SIZES = (1_000, 300_000, 3_000_000)
WRITTEN = ("csv", "csv.gz", "jsonl", "spmf", "parquet", "xlsx", "html", "load")


def our_rules(path):
    def run():
        import patternmill as pm

        baskets = pm.read_baskets(path, **RETAIL)
        return pm.mine_rules(baskets, min_count=RETAIL_COUNT, min_confidence=RETAIL_CONFIDENCE).to_arrow()

    return Entry(run)


def mlxtend_rules(path):
    def run():
        import pandas as pd
        from mlxtend.frequent_patterns import association_rules, fpgrowth
        from mlxtend.preprocessing import TransactionEncoder

        rows = pd.read_csv(path, usecols=list(RETAIL.values()), dtype=str)
        baskets = rows.groupby(RETAIL["basket"])[RETAIL["item"]].apply(list)
        encoder = TransactionEncoder()
        one_hot = pd.DataFrame(encoder.fit_transform(baskets), columns=encoder.columns_)
        itemsets = fpgrowth(one_hot, (RETAIL_COUNT - 0.5) / len(baskets), use_colnames=True)
        return association_rules(itemsets, min_threshold=RETAIL_CONFIDENCE - 1e-9)

    return Entry(run)


def our_read(path, options):
    import patternmill as pm

    read = pm.read_sequences if "sequence" in options else pm.read_baskets
    return Entry(lambda: read(path, **options))


def bare_read(path, options):
    """The same cells from the format's usual library, as text, with nothing cleaned or grouped."""
    import fastexcel
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.json
    import pyarrow.parquet

    columns = [options[name] for name in ("basket", "sequence", "time", "item") if name in options]
    if path.suffix == ".parquet":
        return Entry(lambda: pyarrow.parquet.read_table(path, columns=columns or None))
    if path.suffix == ".xlsx":
        return Entry(lambda: fastexcel.read_excel(path).load_sheet(0, dtypes="string", eager=True))
    if path.suffix == ".jsonl":
        fields = pyarrow.json.ParseOptions(
            pa.schema(dict.fromkeys(columns, pa.string())), unexpected_field_behavior="ignore"
        )
        return Entry(lambda: pyarrow.json.read_json(path, parse_options=fields))
    if "lines" in path.name or options.get("layout") == "lines":  # pyarrow needs rows of one width
        return Entry(lambda: split_lines(path))
    reading = pyarrow.csv.ReadOptions(encoding="utf-16" if "utf16" in path.name else "utf8")
    cells = pyarrow.csv.ConvertOptions(
        include_columns=columns, column_types=dict.fromkeys(columns, pa.string())
    )
    files = sorted(path.glob("*/*")) or [path]
    return Entry(lambda: pa.concat_tables(pyarrow.csv.read_csv(file, reading, None, cells) for file in files))


def split_lines(path):
    with path.open(newline="") as lines:
        return list(csv.reader(lines, delimiter=" " if path.suffix == ".dat" else ","))


def our_write(extension, count, folder):
    import patternmill as pm

    saved, target = file_inputs.saved_rules(count), Path(folder) / f"rules.{extension}"
    if extension == "load":
        return Entry(lambda: pm.load(saved))
    rules = pm.load(saved)
    write = pm.write_report if extension == "html" else type(rules).write
    return Entry(lambda: write(rules, target), lambda _: target.stat().st_size)


def megabytes(timing):
    return round(timing.peak_bytes / 1e6)


def race_to_rules():
    path = shared_file("tables", "online_retail.csv.gz")
    measure(our_rules, path, repeats=1)  # compiles the kernels
    ours, peer = (measure(contender, path, repeats=1) for contender in (our_rules, mlxtend_rules))
    check_agreement(path.name, {"patternmill": ours, "mlxtend": peer})
    print_header(f"{path.name} to {ours.answer:,} rules, imports included", "Seconds", "Peak MB")
    print_row("patternmill", ours, megabytes(ours))
    print_row("pandas and mlxtend", peer, megabytes(peer))
    print_verdict("Speed", [peer.seconds / ours.seconds], least_target=5)
    print_verdict("Memory saved", [peer.peak_bytes / ours.peak_bytes], least_target=2)


def race_long_csv():
    packed = shared_file("tables", "online_retail.csv.gz")
    with tempfile.TemporaryDirectory() as folder:
        (plain := Path(folder) / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
        generated = [(file_inputs.made(name, SIZES[-1]), NAMED) for name in ("orders.csv", "two-columns.csv")]
        print_header("Long CSV", "pyarrow, s", "read_baskets, s", "Ratio", f"Target {MOST_TIMES_BARE}x")
        for path, options in [(packed, RETAIL), (plain, RETAIL), *generated]:
            bare, ours = (measure(each, path, options, repeats=7, enough_seconds=3) for each in READERS)
            ratio = ours.seconds / bare.seconds
            print_row(path.name, bare, ours, f"{ratio:.2f}x", "met" if ratio <= MOST_TIMES_BARE else "SHORT")


READERS = (bare_read, our_read)


def warm(contender, *args):
    """A first run, which loads the kernels, is never the only one."""
    return measure(contender, *args, repeats=2, enough_seconds=3)


def time_reading(names):
    print_header("Reading", "Rows or items", "Seconds", "Growth", "Peak MB", "Bare read of the large, s")
    for name in names:
        sizes = EXCEL_SIZES if name.endswith(".xlsx") else SIZES
        timings = [warm(our_read, file_inputs.made(name, size), READ[name]) for size in sizes]
        print_row(
            name, *growth(sizes, timings), warm(bare_read, file_inputs.made(name, sizes[1]), READ[name])
        )


def time_writing(extensions):
    print_header("Writing", "Rules", "Seconds", "Growth", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        for extension in extensions:
            sizes = EXCEL_SIZES if extension == "xlsx" else RESULT_SIZES
            print_row(extension, *growth(sizes, [warm(our_write, extension, size, folder) for size in sizes]))


def growth(sizes, timings):
    """The sizes, their times, what ten times the large input costs, and the memory that it takes."""
    *_, large, tenfold = timings
    return (
        " / ".join(f"{size:,}" for size in sizes),
        " / ".join(map(str, timings)),
        f"{tenfold.seconds / large.seconds:.1f}x",
        megabytes(tenfold),
    )


def main():
    reads, writes = [f"read/{name}" for name in READ], [f"write/{extension}" for extension in WRITTEN]
    cases = chosen(["race/rules", "race/long", *reads, *writes], __doc__)
    if "race/rules" in cases:
        race_to_rules()
    if "race/long" in cases:
        race_long_csv()
    if names := [name for name in READ if f"read/{name}" in cases]:
        time_reading(names)
    if extensions := [extension for extension in WRITTEN if f"write/{extension}" in cases]:
        time_writing(extensions)


if __name__ == "__main__":
    main()
