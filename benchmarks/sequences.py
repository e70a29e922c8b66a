"""Sequential patterns against rusket and SPMF, from Python lists to the finished result.

SPMF's time is the one that it reports. A peer is cut off once another has beaten it, or at a time limit.
"""

import importlib.util
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import (
    INPUTS,
    Entry,
    Timing,
    check_agreement,
    chosen,
    measure,
    print_header,
    print_row,
    print_verdict,
    shared_file,
)

_JVM_START_SECONDS = 1.0
_PATIENCE_SECONDS = 12.0


class Case(NamedTuple):
    data: str
    min_count: int
    kind: str = "all"
    max_gap: int | None = None

    @property
    def group(self):
        return "gap" if self.max_gap else self.kind

    @property
    def name(self):
        return f"{self.group}-{self.data}-{self.min_count}"

    @property
    def path(self):
        return _quest_file() if self.data == "Quest" else shared_file("sequences", f"{self.data}.spmf")


CASES = [
    Case("BMS1", 39),
    Case("SIGN", 37),
    Case("LEVIATHAN", 59),
    Case("BIBLE", 182),
    Case("FIFA", 2045),
    Case("Kosarak70k", 140),
    Case("online_retail", 65),
    Case("Quest", 100),
    Case("SIGN", 110, "closed"),
    Case("LEVIATHAN", 175, "closed"),
    Case("BMS1", 48, "closed"),
    Case("SIGN", 110, "maximal"),
    Case("LEVIATHAN", 175, "maximal"),
    Case("SIGN", 22, max_gap=3),
    Case("LEVIATHAN", 59, max_gap=1),
]
#: For each group: SPMF's algorithms, and the targets for the geometric mean and the least ratio.
GROUPS = {
    "all": (("PrefixSpan", "CM-SPADE"), 12, 6),
    "closed": (("CM-ClaSP",), 5, 5),
    "maximal": (("VMSP",), 5, 5),
    "gap": (("SPAM",), 5, 5),
}


def _quest_file():
    """200,000 long-tailed sequences over 10,000 items: more than the bit tables cover."""
    from patternmill.data.generators import QuestSequences
    from patternmill.formats.generated import write_text
    from patternmill.runtime.work import Work

    path = INPUTS / "quest-sequences.spmf"
    if not path.exists():
        INPUTS.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".part").open("wb") as sink:
            write_text(
                QuestSequences(count=200_000, length=15, event_length=1, pattern_length=6), sink, Work()
            )
        path.with_suffix(".part").rename(path)
    return path


def spmf_lists(path):
    """An SPMF file as Python lists: of items if no event has two, else of lists of items."""
    with path.open() as lines:
        rows = [
            [list(map(int, event.split())) for event in line.partition("-2")[0].split("-1") if event.strip()]
            for line in lines
            if line.strip()
        ]
    if any(len(event) > 1 for row in rows for event in row):
        return rows
    return [[item for (item,) in row] for row in rows]


def patternmill(case):
    import patternmill as pm

    rows = spmf_lists(case.path)
    options = {"kind": case.kind, "max_gap": case.max_gap}
    pm.mine_sequences(rows[:50], min_count=2, max_length=2, **options).to_arrow()  # loads the kernels
    return Entry(lambda: pm.mine_sequences(rows, min_count=case.min_count, **options).to_arrow())


def rusket(case):
    from rusket import PrefixSpan

    rows = spmf_lists(case.path)
    return Entry(lambda: PrefixSpan(rows, min_support=case.min_count).mine())


def spmf(case, algorithm, folder):
    jar = next(Path(importlib.util.find_spec("spmf").origin).parent.rglob("spmf.jar"))
    fraction = (case.min_count - 0.5) / case.path.read_text().count("-2")
    limits = ["1", "1000", str(case.max_gap)] if case.max_gap else []
    output = Path(folder, "patterns.txt")
    command = ["java", "-jar", jar, "run", algorithm, case.path, output, f"{fraction:.12f}", *limits]

    def answer(log):
        milliseconds = re.search(r"Total time\D*(\d+) ms", log)
        return milliseconds and (int(milliseconds[1]) / 1000, output.read_text().count("SUP"))

    return Entry(lambda: subprocess.run(command, capture_output=True, text=True, check=False).stdout, answer)


def time_spmf(case, algorithm, patience):
    with tempfile.TemporaryDirectory() as folder:
        timing = measure(spmf, case, algorithm, folder, repeats=1, cut_off=patience + _JVM_START_SECONDS)
    if timing.cut_off:
        return Timing(patience, cut_off=True)
    return timing.answer and Timing(timing.answer[0], answer=timing.answer[1])  # None if it gave up


def race(case):
    ours, peers = measure(patternmill, case, repeats=5), {}
    if case.group == "all" and case.data != "online_retail":  # rusket takes one item an event
        peers["rusket"] = measure(rusket, case, repeats=1, cut_off=_PATIENCE_SECONDS)
    for algorithm in GROUPS[case.group][0]:
        patience = min((timing.seconds for timing in peers.values()), default=_PATIENCE_SECONDS)
        if timing := time_spmf(case, algorithm, patience):
            peers[algorithm] = timing
    check_agreement(case.name, {"patternmill": ours} | peers)
    fastest = min(peers.values(), key=lambda timing: (timing.seconds, timing.cut_off))
    ratio = fastest.seconds / ours.seconds
    listed = ", ".join(f"{name} {timing}" for name, timing in peers.items())
    print_row(case.name, ours.answer, ours, listed, f"{'over ' * fastest.cut_off}{ratio:.0f}x")
    return ratio


def main():
    names = chosen([case.name for case in CASES], __doc__)
    print_header("Case", "Patterns", "patternmill (s)", "Peers (s)", "Ratio to the fastest")
    ratios = {case: race(case) for case in CASES if case.name in names}
    for group, (_, *targets) in GROUPS.items():
        print_verdict(
            f"Sequences, {group}", [ratios[case] for case in ratios if case.group == group], *targets
        )


if __name__ == "__main__":
    main()
