"""Whether a pattern is closed or maximal, judged from its own sequences alone.

If any super-pattern is held by `needed` sequences, so is one with just one more item. Items after the
pattern are its children's business. These functions look for an item before it or inside it: in an event
of its own, tallied as step `item`, or in an event of the pattern, tallied as step `n_items + item`.
"""

import numpy as np

from patternmill.data.arrays import Ids
from patternmill.runtime.compiler import helper, inline
from patternmill.sequences.kernel.bisection import first_from
from patternmill.sequences.kernel.state import Nodes, Path, Scratch, Tally, clear, note
from patternmill.sequences.repeats import weight_at
from patternmill.sequences.timeline import Timeline


@helper
def has_insertion(
    data: Timeline,
    nodes: Nodes,
    path: Path,
    tally: Tally,
    scratch: Scratch,
    level: int,
    needed: int,
    early: bool,
) -> bool:
    """Without time constraints (BIDE). Room for an item lies between the earliest match of the events
    before it and the latest match of those after it.

    With `early`, matches must end where the first one does. An item that fits then in every sequence also
    fits every pattern that grows from this one, so none of them is closed (BackScan).
    """
    node = path.upcoming[level] - 1
    anchors, matched_from = scratch.lists[0], scratch.lists[1]  # each sequence's latest match, so far back
    n_begun, stop = 0, level + 1
    while stop:
        start = path.event_starts[stop - 1]
        event = path.items[start:stop]
        joinable = not data.single and not (early and stop > level)
        n_seen = n_touched = highest = closes = 0
        unseen = nodes.counts[node]
        for end in nodes.ends[nodes.offsets[node] : nodes.offsets[node + 1]]:
            if end < closes:
                continue
            sequence, closes, weight = data.sequence_of[end], data.closes[end], weight_at(data.tiers, end)
            if n_seen == n_begun:
                anchors[n_seen], matched_from[n_seen] = (end + 1 if early else closes), level + 1
                n_begun += 1
            while matched_from[n_seen] > start:
                earlier = path.event_starts[matched_from[n_seen] - 1]
                anchors[n_seen] -= 1
                if _holds(data, anchors[n_seen], path.items[earlier : matched_from[n_seen]]):
                    matched_from[n_seen] = earlier
            first, last = data.bounds[sequence], anchors[n_seen]
            if start:
                before = path.upcoming[start - 1] - 1
                first = (
                    nodes.ends[
                        first_from(nodes.ends, nodes.offsets[before], nodes.offsets[before + 1], first)
                    ]
                    + 1
                )
            for item in data.items.values[data.items.offsets[first] : data.items.offsets[last]]:
                n_touched = note(tally, item, sequence, weight, n_touched)
                highest = max(highest, tally.sequences[np.uint32(item)])
            for candidate in range(first, last + 1 if joinable else first):
                if _holds(data, candidate, event):
                    n_touched, count = _note_others(
                        data, tally, candidate, event, sequence, weight, n_touched
                    )
                    highest = max(highest, count)
            n_seen, unseen = n_seen + 1, unseen - weight
            if highest >= needed or highest + unseen < needed:
                break
        if clear(tally, n_touched) >= needed:
            return True
        stop = start
    return False


@helper
def has_timed_insertion(
    data: Timeline, nodes: Nodes, path: Path, tally: Tally, scratch: Scratch, level: int, needed: int
) -> bool:
    """Under time constraints. Going back from the last event, `places` lists where each event lies in
    any match that fits, and `finishes` the earliest end of such a match.
    """
    node, stop = path.upcoming[level] - 1, level + 1
    places = finishes = nodes.ends[nodes.offsets[node] : nodes.offsets[node + 1]]
    spanned, row = len(data.deadlines) > 0, 0
    while stop:
        start = path.event_starts[stop - 1]
        before = path.upcoming[max(start - 1, 0)] - 1
        first_match, last_match = nodes.offsets[before], nodes.offsets[before + 1]
        n_touched, n_places, previous = 0, 0, -1
        for number in range(len(places)):
            place, finish = places[number], finishes[number]
            sequence, weight = data.sequence_of[place], weight_at(data.tiers, place)
            if not data.single:
                n_touched, _ = _note_others(
                    data, tally, place, path.items[start:stop], sequence, weight, n_touched
                )
            event = _first_leading_to(data, place, previous, finish)
            match = first_from(nodes.ends, first_match, last_match, event) if start else last_match
            while data.opens[event] <= place:
                if not start or (
                    not data.contiguous and _follows(data, nodes, first_match, match, event, finish)
                ):
                    for item in data.items.values[data.items.offsets[event] : data.items.offsets[event + 1]]:
                        n_touched = note(tally, item, sequence, weight, n_touched)
                if match < last_match and nodes.ends[match] == event:
                    if not spanned or finish < nodes.deadlines[match]:
                        scratch.lists[row, n_places], scratch.lists[row + 1, n_places] = event, finish
                        n_places += 1
                    match += 1
                event += 1
            previous = place
        if clear(tally, n_touched) >= needed:
            return True
        places, finishes = scratch.lists[row][:n_places], scratch.lists[row + 1][:n_places]
        row, stop = 2 - row, start
    return False


@inline
def _first_leading_to(data: Timeline, place: int, previous: int, finish: int) -> int:
    """The first event from which a match may go on at `place`, and could not already at `previous`."""
    event = int(np.int64(place))
    while event and data.closes[event - 1] > place and data.opens[event - 1] > previous:
        if len(data.deadlines) and data.deadlines[event - 1] <= finish:
            break
        event -= 1
    return event


@inline
def _follows(data: Timeline, nodes: Nodes, first_match: int, stop: int, event: int, finish: int) -> bool:
    """Whether one of these matches may go on at `event`, and then last until `finish`."""
    match = stop - 1
    while match >= first_match and data.opens[nodes.ends[match]] > event:
        match -= 1
    if match < first_match or data.closes[nodes.ends[match]] <= event:
        return False
    return not len(data.deadlines) or bool(finish < nodes.deadlines[match])


@helper
def skips_companion(data: Timeline, nodes: Nodes, path: Path, tally: Tally, level: int) -> bool:
    """Whether every match ends in an event with some item that the pattern has passed over.

    No step can add that item any more, so no pattern that grows from this one is closed.
    """
    node, event = path.upcoming[level] - 1, path.items[path.event_starts[level] : level + 1]
    n_touched = 0
    for number, end in enumerate(nodes.ends[nodes.offsets[node] : nodes.offsets[node + 1]]):
        n_touched, count = _note_others(
            data, tally, end, event, number, int(np.int64(1)), n_touched, event[-1]
        )
        if count <= number:
            clear(tally, n_touched)
            return False
    clear(tally, n_touched)
    return True


@inline
def _holds(data: Timeline, event: int, wanted: Ids) -> bool:
    at, stop = data.items.offsets[event], data.items.offsets[event + 1]
    if data.single:
        return bool(data.items.values[at] == wanted[0])
    for item in wanted:
        at = first_from(data.items.values, at, stop, item)
        if at == stop or data.items.values[at] != item:
            return False
    return True


@inline
def _note_others(
    data: Timeline,
    tally: Tally,
    event: int,
    own: Ids,
    sequence: int,
    weight: int,
    n_touched: int,
    below: int = 2**31,
) -> tuple[int, int]:
    """Tally the items of an event that holds `own`, apart from those. Returns also their highest count."""
    n_items = len(data.occurrences.offsets) - 1
    n_passed = highest = 0
    for item in data.items.values[data.items.offsets[event] : data.items.offsets[event + 1]]:
        if n_passed < len(own) and item == own[n_passed]:
            n_passed += 1
        elif item < below:
            n_touched = note(tally, n_items + item, sequence, weight, n_touched)
            highest = max(highest, tally.sequences[n_items + item])
    return n_touched, highest
