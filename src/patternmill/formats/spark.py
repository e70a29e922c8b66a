"""Rows that only Spark can reach: a DataFrame, or a path on a file system that pyarrow lacks."""

import functools
import pickle
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from patternmill.data.arrays import single
from patternmill.errors import InputError
from patternmill.formats import grids
from patternmill.formats.cells import tidy
from patternmill.formats.columns import concatenate, texts
from patternmill.formats.delimited import LINES_SCHEMA, find_separator
from patternmill.formats.layouts import POSITION, Layout, Tally
from patternmill.formats.numbered import looks_numbered, numbered_schema, parse_numbered
from patternmill.formats.options import Reading
from patternmill.formats.paths import naming, shown
from patternmill.formats.source import ITEMS, SAMPLE_ROWS, Outcome, Piece, Source
from patternmill.formats.spelling import as_bytes
from patternmill.formats.tokens import Rows
from patternmill.runtime.spark.actions import awaited, explained

#: Turns text, with a line break after each line, into a raw batch.
Parser = Callable[[bytes], pa.RecordBatch]


class SparkFrame(Source):
    """With a `parser`, the DataFrame holds lines of text, and `schema` is that of the parsed lines."""

    def __init__(self, frame: Any, name: str = "the Spark DataFrame", parser: Parser | None = None) -> None:
        if not hasattr(frame, "mapInArrow"):
            raise InputError(f"Cannot read a Spark {type(frame).__name__}. Give a DataFrame.")
        self.frame, self.name, self._parser = frame, name, parser
        self.schema = pa.schema(map(_arrow_field, frame.schema.fields))
        if len(set(self.schema.names)) < len(self.schema):
            raise InputError(f"{name} has two columns of one name.")

    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        raise InputError(f'{self.name} stays on its cluster: scan it, and mine it with engine="spark".')

    def select(self, columns: Sequence[str]) -> Any:
        from pyspark.sql import functions

        chosen = [
            functions.monotonically_increasing_id() if name == POSITION else functions.col(_escaped(name))
            for name in columns
        ]
        return self.frame.select([column.alias(name) for column, name in zip(chosen, columns, strict=True)])

    def reading_with(self, layout: Layout) -> Callable[..., pa.RecordBatch]:
        return layout if self._parser is None else functools.partial(_parse_and_clean, self._parser, layout)

    def sample(self, columns: Sequence[str]) -> list[pa.Array]:
        rows = _collected(self.select(columns).limit(SAMPLE_ROWS))
        return [
            pa.array([row[place] for row in rows], self.type_of(name)) for place, name in enumerate(columns)
        ]

    def survey(
        self, columns: Sequence[str], summarise: Callable[[pa.RecordBatch], Outcome]
    ) -> Iterator[Outcome]:
        from patternmill.runtime.spark.link import Link

        work = functools.partial(_summaries, summarise)
        summaries = Link.to(self.frame.sparkSession).map_in_arrow(
            self.select(columns), work, "summary binary"
        )
        with explained():
            yield from (pickle.loads(row[0]) for row in summaries.toLocalIterator())


def _collected(frame: Any) -> list[Any]:
    return list(awaited(frame.sparkSession, frame.collect))


def _escaped(name: str) -> str:
    return "`{}`".format(name.replace("`", "``"))


def _arrow_field(field: Any) -> pa.Field:
    from pyspark.sql.pandas.types import to_arrow_type

    try:
        return pa.field(field.name, to_arrow_type(field.dataType))
    except TypeError:  # a column that Arrow cannot hold matters only if it is named, and is then refused
        return pa.field(field.name, pa.struct([]))


def _summaries(
    summarise: Callable[[pa.RecordBatch], object], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield pa.RecordBatch.from_pydict({"summary": [pickle.dumps(summarise(batch))]})


def _parse_and_clean(
    parser: Parser, layout: Layout, batch: pa.RecordBatch, tally: Tally | None = None
) -> pa.RecordBatch:
    lines = concatenate(single(batch.column(0)), "\n")
    return layout(parser(as_bytes(lines).to_pybytes() if len(lines) else b""), tally)


def _parse_lines(separator: str, text: bytes) -> pa.RecordBatch:
    rows = Rows(text, separator)
    if rows.consumed < len(text):
        raise InputError(f"A quote is not closed in the line {text[rows.consumed :].splitlines()[0][:80]!r}.")
    return pa.RecordBatch.from_arrays([rows.lists()], [ITEMS])


class SparkPath(Source):
    """Nothing is known of it until there is a session."""

    def __init__(self, path: str, reading: Reading, reason: str) -> None:
        self._path, self._reading, self._reason = path, reading, reason
        self.name = shown(path)
        self.files = (self.name,)

    def refusal(self) -> InputError:
        return InputError(self._reason)

    def pieces(self, n: int, columns: Sequence[str]) -> list[Piece]:
        raise self.refusal()

    def open(self, session: Any) -> SparkFrame:
        from pyspark.errors import AnalysisException

        try:
            source = self._open(session)
        except AnalysisException as error:
            cause = str(error).splitlines()[0].replace(self._path, self.name)
            raise InputError(f"Spark cannot read {self.name}: {cause}") from None
        source.from_file, source.files = True, self.files
        return source

    def _open(self, session: Any) -> SparkFrame:
        format = naming(self._path, self._reading.format).format
        if format is None:
            format = naming(next(iter(session.read.text(self._path).inputFiles()), "")).format
        if format == "parquet":
            return SparkFrame(session.read.parquet(self._path), self.name)
        if format == "jsonl":
            return SparkFrame(session.read.json(self._path, mode="FAILFAST"), self.name)
        if format == "xlsx" or self._reading.skip_rows:
            raise InputError(
                f"Spark reads no workbooks and skips no rows. Copy {self.name} to a local folder."
            )
        return self._open_text(session, format)

    def _open_text(self, session: Any, format: str | None) -> SparkFrame:
        reading = self._reading
        lines = session.read.text(self._path).select("value").toDF(ITEMS)
        head = "".join(f"{row[0]}\n" for row in _collected(lines.limit(SAMPLE_ROWS))).encode()
        if format in ("dat", "spmf") or (format is None and looks_numbered(head)):
            parser = functools.partial(parse_numbered, sequences=reading.sequences)
            return self._lines(lines, parser, numbered_schema(reading.sequences))
        if "\ufffd".encode() in head and reading.encoding is None:
            raise InputError(f'{self.name} is not UTF-8. Give its encoding, such as encoding="iso-8859-1".')
        separator = reading.separator or find_separator(head, self.name, reading.wanted)
        grid = grids.grid_of(Rows(head, separator).lists())
        if reading.lines or (reading.lines is None and grids.looks_like_lines(grid)):
            if reading.encoding is not None:
                raise InputError(f"Spark reads a basket a line only from UTF-8. Convert {self.name}.")
            return self._lines(lines, functools.partial(_parse_lines, separator), LINES_SCHEMA)
        # With multiLine a file is one split, which is what keeps a quoted line break inside its cell.
        options = {"escape": '"', "multiLine": True, "enforceSchema": False, "mode": "FAILFAST"}
        frame = session.read.csv(
            self._path, sep=separator, header=reading.header, encoding=reading.encoding, **options
        )
        if not reading.header:
            frame = frame.toDF(*(str(place + 1) for place in range(len(frame.columns))))
        source = SparkFrame(frame.dropna(how="all", subset=list(map(_escaped, frame.columns))), self.name)
        source.separator, source.headings = separator, tidy(texts(frame.columns)).to_pylist()
        return source

    def _lines(self, lines: Any, parser: Parser, schema: pa.Schema) -> SparkFrame:
        source = SparkFrame(lines, self.name, parser)
        source.schema, source.layout = schema, "lines"
        return source
