"""Counting the matches of a regular expression, with Arrow's RE2."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from patternmill.data.arrays import Bytes
from patternmill.data.strings.printing import as_text, decimal, falling, paste
from patternmill.data.strings.spans import LINE_ENDS, Spans, as_bytes, split
from patternmill.errors import OptionError
from patternmill.mapreduce import Batches, Block, Task, text_blocks
from patternmill.puma.jobs.counting import count_lines, summing, totals
from patternmill.puma.parsing import lines_of
from patternmill.puma.run import Run
from patternmill.puma.shuffle import SEPARATOR, SortedShuffle, texts
from patternmill.runtime.options import check_whole

# Arrow has no call that lists all matches. So each is put between two bytes that no line holds.
_BEFORE, _AFTER = "\r\n"
_LAST_GROUP = 9


def grep(run: Run, *, regex: str, group: int = 0) -> None:
    search = _checked_search(regex, group)
    text = run.text_to_combine()
    counting = summing(_count_matches, run.engine.reducers_for(text.nbytes // 8), _rank_matches)
    matches = run.step(counting.job("count matches", side=search), text).output
    run.finish(SortedShuffle(texts, _print_matches, reducers=1).job("rank matches"), matches)


def _checked_search(regex: str, group: int) -> tuple[bytes, str]:
    if not isinstance(regex, str):
        raise OptionError(f"regex must be text, not {regex!r}.")
    if check_whole("group", group, least=0) > _LAST_GROUP:
        raise OptionError(f"group can be at most {_LAST_GROUP}. Write the groups before it as (?:...).")
    search = regex.encode(errors="surrogatepass"), f"{_BEFORE}\\{group}{_AFTER}"
    try:
        pc.replace_substring_regex(Spans.of([b""]).to_arrow(pa.large_string()), *search)
    except pa.ArrowInvalid as error:
        if "Invalid replacement" in str(error):
            raise OptionError(f"The regex {regex!r} has no group {group}.") from None
        raise OptionError(f"{error}. The syntax is RE2's, without look-around or back references.") from None
    return search


def _count_matches(batches: Batches, task: Task) -> Iterator[Bytes]:
    matches = (_matches_in(block, *task.side) for block in text_blocks(batches))
    return count_lines(matches, task)


def _matches_in(block: Block, pattern: bytes, replacement: str) -> Spans:
    """A byte that is not UTF-8 is searched as one character: its surrogate escape, which RE2 accepts."""
    escaping = not _is_utf8(block.data)
    if escaping:
        block = block._replace(data=_recoded(block.data, "surrogateescape", "surrogatepass"))
    lines = paste(lines_of(block)).to_arrow(pa.large_string())
    matching = lines.filter(pc.match_substring_regex(lines, pattern))
    marked = Spans.from_arrow(pc.replace_substring_regex(matching, pattern, replacement)).data
    if escaping:
        marked = _recoded(marked, "surrogatepass", "surrogateescape")
    pieces = split(marked, LINE_ENDS)
    return pieces.take((pieces.starts > 0) & (marked[pieces.starts - 1] == ord(_BEFORE)))


def _is_utf8(data: Bytes) -> bool:
    try:
        Spans.packed(data, np.array([0, len(data)], np.int64)).to_arrow(pa.large_string()).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _recoded(data: Bytes, decoding: str, encoding: str) -> Bytes:
    return as_bytes(data.tobytes().decode(errors=decoding).encode(errors=encoding))


def _rank_matches(windows: Iterator[Spans], task: Task) -> Iterator[Bytes]:
    for matches, counts in map(totals, windows):
        yield as_text(falling(counts), SEPARATOR, matches, b"\t", decimal(counts))


def _print_matches(windows: Iterator[Spans], task: Task) -> Iterator[Bytes]:
    return (as_text(lines.partition(SEPARATOR)[1]) for lines in windows)
