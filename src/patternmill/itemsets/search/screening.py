"""Passing over pairs of columns that are not frequent, sixteen at a time.

In sparse data a node has hundreds of columns, and few pairs of them are frequent. Its *screen* is a copy
of its matrix in panels, from which one sweep tells which columns are worth a full AND with a given one.
"""

import numpy as np

from patternmill.data.arrays import Record
from patternmill.itemsets.search.state import Scratch, slot_of
from patternmill.runtime.compiler import helper
from patternmill.runtime.intrinsics import lowest_bit
from patternmill.runtime.vectors import VECTORS_A_PANEL, panel_reaching


@helper
def build_screen(node: Record, scratch: Scratch) -> None:
    """The columns must be in their final order."""
    words, width = scratch.words, node.screen_width
    for number in range(node.top - node.first):
        vector = slot_of(scratch, scratch.columns[node.first + number]).start
        lane = number % VECTORS_A_PANEL
        place = node.screen + (number - lane) * width + lane
        for word in range(width):
            words[np.uint64(place + word * VECTORS_A_PANEL)] = words[np.uint64(vector + word)]


@helper
def screened(node: Record, start: int, end: int, vector: int, least: int, into: int, scratch: Scratch) -> int:
    """Copy those of columns[start:end] that share `least` rows with a vector to columns[into:returned]."""
    for panel in range(start - (start - node.first) % VECTORS_A_PANEL, end, VECTORS_A_PANEL):
        place = node.screen + (panel - node.first) * node.screen_width
        lanes = panel_reaching(scratch.words, vector, place, node.screen_width, least)
        while lanes:
            column = panel + lowest_bit(lanes)
            if start <= column < end:
                scratch.columns[np.uint64(into)] = scratch.columns[np.uint64(column)]
                into += 1
            lanes &= lanes - np.uint64(1)
    return into
