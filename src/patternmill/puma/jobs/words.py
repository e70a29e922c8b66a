"""The jobs on the words of documents."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from patternmill.data.arrays import Bytes
from patternmill.data.strings.printing import as_text, decimal, falling, paste
from patternmill.data.strings.spans import Spans
from patternmill.mapreduce import Batches, Block, Task, text_blocks
from patternmill.puma.jobs.counting import count_lines, summing, tallied, totals
from patternmill.puma.parsing import base_name, lines_of, sequence_counts_of, words_of
from patternmill.puma.run import Run
from patternmill.puma.shuffle import SEPARATOR, SortedShuffle, print_pairs, print_ranked_pairs, texts
from patternmill.runtime.options import check_whole

# Combining leaves about this part of a text's bytes to shuffle.
_SHRINKAGE = 8


def wordcount(run: Run) -> None:
    text = run.text_to_combine()
    run.finish(
        summing(_count_words, run.engine.reducers_for(text.nbytes // _SHRINKAGE)).job("wordcount"), text
    )


def _count_words(batches: Batches, task: Task) -> Iterator[Bytes]:
    return count_lines(map(words_of, text_blocks(batches)), task)


def invertedindex(run: Run) -> None:
    text = run.text_to_combine()
    reducers = run.engine.reducers_for(text.nbytes // _SHRINKAGE)
    run.finish(SortedShuffle(_list_words, print_pairs, reducers, distinct=True).job("invertedindex"), text)


def _list_words(batches: Batches, task: Task) -> Iterator[Bytes]:
    for name, words in _by_file(batches, words_of):
        for distinct, _ in tallied(words, task):
            yield as_text(distinct, SEPARATOR + name)


def termvectorperhost(run: Run, *, cutoff: int = 10) -> None:
    cutoff = check_whole("cutoff", cutoff)
    text = run.text_to_combine()
    counting = summing(_count_terms, run.engine.reducers_for(text.nbytes // _SHRINKAGE), _rank_terms)
    terms = run.step(counting.job("count terms", side=cutoff), text).output
    ranking = SortedShuffle(texts, print_ranked_pairs, run.engine.reducers_for(terms.nbytes))
    run.finish(ranking.job("rank terms"), terms)


def _count_terms(batches: Batches, task: Task) -> Iterator[Bytes]:
    for name, words in _by_file(batches, words_of):
        yield from count_lines(words, task, suffix=b" " + name)


def _rank_terms(windows: Iterator[Spans], task: Task) -> Iterator[Bytes]:
    for keys, counts in map(totals, windows):
        kept = counts >= task.side
        words, files = keys.take(kept).partition(b" ")
        yield as_text(files, SEPARATOR, falling(counts[kept]), SEPARATOR, words, b":", decimal(counts[kept]))


def sequencecounts(run: Run) -> None:
    text = run.text()
    run.finish(summing(_count_triples, run.engine.reducers_for(4 * text.nbytes)).job("sequencecounts"), text)


def _count_triples(batches: Batches, task: Task) -> Iterator[Bytes]:
    for name, triples in _by_file(batches, _triples_of):
        yield from count_lines(triples, task, suffix=b"|" + name)


def _triples_of(block: Block) -> Spans:
    """With a bar after each word, a triple is one stretch of text."""
    words = words_of(block)
    opens_line = np.zeros(words.size + 1, np.bool_)
    opens_line[np.searchsorted(words.starts, lines_of(block).starts)] = True
    firsts = np.flatnonzero(~(opens_line[1:-2] | opens_line[2:-1]))
    barred = paste(words, b"|")
    return Spans(barred.data, barred.starts[firsts], barred.ends[firsts + 2] - 1)


def rankedinvertedindex(run: Run) -> None:
    text = run.text()
    ranking = SortedShuffle(_rank_files, print_ranked_pairs, run.engine.reducers_for(text.nbytes))
    run.finish(ranking.job("rankedinvertedindex"), text)


def _rank_files(batches: Batches, task: Task) -> Iterator[Bytes]:
    for sequences, files, counts in map(sequence_counts_of, text_blocks(batches)):
        yield as_text(sequences, SEPARATOR, falling(counts), SEPARATOR, decimal(counts), b"|", files)


def _by_file(batches: Batches, keys_of: Callable[[Block], Spans]) -> Iterator[tuple[bytes, Iterator[Spans]]]:
    return (
        (name, map(keys_of, blocks)) for name, blocks in itertools.groupby(text_blocks(batches), base_name)
    )
