"""Seeded inputs in every layout and format. A size is a number of items in all baskets together."""

from benchmarks.harness import INPUTS

NAMED = {"basket": "order", "item": "product"}
LOG = {"sequence": "order", "time": "at", "item": "product"}

# Each is a query on `orders`, which has a row for each basket and item, and how DuckDB saves it.
ORDERS = "SELECT * EXCLUDE (number, line) FROM orders"
LINES = "SELECT string_agg({}, '{}') FROM orders GROUP BY {}"
AS_LINES = "HEADER false, QUOTE '', DELIMITER '|'"
FLAGS = ", ".join(f"bool_or(number % 50 = {flag})::int AS item{flag}" for flag in range(50))
QUERIES = {
    "orders.csv": (ORDERS, "HEADER"),
    "orders.csv.gz": (ORDERS, "COMPRESSION gzip"),
    "orders-utf16.csv": ('SELECT "order", product FROM orders', "HEADER"),
    "two-columns.csv": ('SELECT "order", number AS product FROM orders', "HEADER"),
    "folder-of-files": (
        'SELECT "order", product, line // 10000 AS day FROM orders',
        "FORMAT csv, PARTITION_BY day",
    ),
    "orders.parquet": (ORDERS, "FORMAT parquet"),
    "orders.jsonl": ('SELECT "order", product, quantity FROM orders', "FORMAT json"),
    "orders.xlsx": (ORDERS, None),
    "lists.csv": ("""SELECT "order", string_agg(product, ', ') AS items FROM orders GROUP BY 1""", "HEADER"),
    "lists.parquet": ('SELECT list(product) AS items FROM orders GROUP BY "order"', "FORMAT parquet"),
    "lines.csv": (LINES.format("product", ",", '"order"'), AS_LINES),
    "lines.dat": (LINES.format("number", " ", '"order"'), AS_LINES),
    "onehot.csv": (f'SELECT "order", {FLAGS} FROM orders GROUP BY 1', "HEADER"),
    "table.csv": ("SELECT product, quantity, price, number FROM orders WHERE line % 4 = 0", "HEADER"),
    "log-iso.csv": ('SELECT "order", "at", product FROM orders', "HEADER"),
    "log-day-first.csv": ('SELECT "order", "at", product FROM orders', "TIMESTAMPFORMAT '%d/%m/%Y %H:%M:%S'"),
    "all-items-distinct.csv": ("""SELECT "order", 'sku' || line AS product FROM orders""", "HEADER"),
    "all-rows-equal.csv": ("SELECT 'bread,milk' FROM orders WHERE line % 2 = 0", AS_LINES),
    "very-long-lines.csv": (LINES.format("'sku' || hash(line) % 100000", ",", "line // 5000"), AS_LINES),
}


def made(name, size):
    if not (path := INPUTS / "files" / f"{size}-{name}").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _save(name, size, draft := path.with_name(f"draft-{name}"))
        draft.replace(path)
    return path


def _save(name, size, path):
    import duckdb

    import patternmill as pm

    lists = pm.QuestBaskets(count=size // 10, items=5000).to_baskets().to_arrow()
    database = duckdb.connect()
    database.register("cells", _cells(lists))
    database.sql("""
        CREATE VIEW orders AS SELECT 100000 + basket || '' AS "order", 'product ' || number AS product,
            1 + hash(line) % 9 AS quantity, hash(number) % 9999 / 100 AS price,
            TIMESTAMP '2025-01-13' + to_seconds(line * 3 + hash(line) % 60) AS "at", number, line
        FROM cells
    """)
    query, options = QUERIES[name]
    if options is None:
        database.sql(query).df().to_excel(path, index=False, engine="xlsxwriter")
    else:
        database.execute(f"COPY ({query}) TO ? ({options})", [str(path)])
    if "utf16" in name:
        path.write_text(path.read_text(), "utf-16")


def _cells(lists):
    import numpy as np
    import pyarrow as pa

    numbers = lists.flatten()
    return pa.table(
        {"basket": lists.value_parent_indices(), "number": numbers, "line": np.arange(len(numbers))}
    )


def saved_rules(count):
    """A Parquet file of this many rules on products with names."""
    import patternmill as pm

    if not (path := INPUTS / "files" / f"{count}-rules.parquet").exists():
        baskets = pm.read_baskets(made("orders.parquet", 1_000_000), **NAMED)
        pm.mine_rules(baskets, top_k=count).write(path)
    return path
