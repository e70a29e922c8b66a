"""The PUMA jobs on the embedded engine, against Hadoop's Java examples and DuckDB. Whole processes are timed.

Each input has PUMA_SIZE bytes, 1GB by default. The case `prepare` only makes the inputs and compiles.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from pathlib import Path

from benchmarks import harness
from patternmill.runtime.memory import format_size, parse_size
from patternmill.runtime.work import usable_cores
from tests.tools import HADOOP_HOME

SIZE = parse_size(os.environ.get("PUMA_SIZE", "1GB"))
PATTERNMILL = [sys.executable, "-m", "patternmill", "puma"]
KINDS = {
    "wordcount": "text",
    "grep": "text",
    "invertedindex": "text",
    "adjlist": "graph",
    "histogram_ratings": "ratings",
    "histogram_movies": "ratings",
    "terasort": "records",
}
#: A case is a job, its peer, and what follows INPUT and OUTPUT.
CASES = {
    "hadoop-wordcount": ("wordcount", "Hadoop"),
    "hadoop-grep-rare": ("grep", "Hadoop", "ka[a-z]+ng"),
    "hadoop-grep-common": ("grep", "Hadoop", "[a-z]+ng"),
    "hadoop-terasort": ("terasort", "Hadoop"),
    "duckdb-wordcount": ("wordcount", "DuckDB"),
    "duckdb-invertedindex": ("invertedindex", "DuckDB"),
    "duckdb-adjlist": ("adjlist", "DuckDB"),
    "duckdb-histogram_ratings": ("histogram_ratings", "DuckDB"),
    "duckdb-histogram_movies": ("histogram_movies", "DuckDB"),
}
TARGETS = {"Hadoop": 3, "DuckDB": 1}

# Hadoop gets a task for each core, and a sort buffer that holds a whole split.
HADOOP_SETTINGS = {
    "mapreduce.local.map.tasks.maximum": usable_cores(),
    "mapreduce.local.reduce.tasks.maximum": usable_cores(),
    "mapreduce.job.reduces": usable_cores(),
    "fs.local.block.size": 128 << 20,
    "mapreduce.task.io.sort.mb": 512,
    "mapreduce.client.completion.pollinterval": 100,
}

# The queries lean on the generated data's form, such as single spaces, and so do less than the jobs.
_CSV = "header=false, auto_detect=false, quote='', escape='', max_line_size=16000000"
_LINES = f"read_csv($input, columns={{line: 'VARCHAR'}}, delim='\t', {_CSV}, filename=true)"
_MOVIES = f"read_csv($input, columns={{movie: 'VARCHAR', reviews: 'VARCHAR'}}, delim=':', {_CSV})"
_EDGES = f"read_csv($input, columns={{p: 'VARCHAR', q: 'VARCHAR'}}, delim=',', {_CSV})"
QUERIES = {
    "wordcount": f"""
        SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) word FROM {_LINES}) GROUP BY 1""",
    "invertedindex": f"""
        SELECT word, parse_filename(filename)
        FROM (SELECT DISTINCT unnest(string_split(line, ' ')) word, filename FROM {_LINES})""",
    "adjlist": f"""
        SELECT v, concat('from{{', f, '}}:to{{', t, '}}')
        FROM (SELECT q v, array_to_string(list_sort(list_distinct(list(p))), ',') f FROM {_EDGES} GROUP BY q)
        FULL JOIN
        (SELECT p v, array_to_string(list_sort(list_distinct(list(q))), ',') t FROM {_EDGES} GROUP BY p)
        USING (v)""",
    "histogram_ratings": f"""
        SELECT review[-1], count(*) FROM (SELECT unnest(string_split(reviews, ',')) review FROM {_MOVIES})
        GROUP BY 1""",
    "histogram_movies": f"""
        SELECT least(floor(2 * list_avg(ratings)) + 1, 10) / 2, count(*)
        FROM (SELECT [ascii(review[-1]) - 48 FOR review IN string_split(reviews, ',')] ratings FROM {_MOVIES})
        GROUP BY 1""",
}
_DUCKDB = """
import duckdb, os, sys
query, source, output = sys.argv[1:]
os.mkdir(output)
database = duckdb.connect(config={"preserve_insertion_order": False})
copy = f"COPY ({query}) TO '{output}/part-0' (DELIMITER '\t', HEADER false, QUOTE '')"
database.execute(copy, {"input": source + "/part-*"})
"""


def input_of(job, size=SIZE):
    folder = harness.INPUTS / f"puma-{KINDS[job]}-{size}"
    if not (folder / "_SUCCESS").exists():
        shutil.rmtree(folder, ignore_errors=True)
        subprocess.run(
            [*PATTERNMILL, "generate", KINDS[job], "--size", str(size), "--seed", "7", folder], check=True
        )
    return str(folder)


def command_of(contender, job, arguments, output):
    if contender == "DuckDB":
        return [sys.executable, "-c", _DUCKDB, QUERIES[job], input_of(job), output]
    if contender == "Hadoop":
        settings = [f"-D{name}={value}" for name, value in HADOOP_SETTINGS.items()]
        return [HADOOP_HOME / "bin" / "mapred", "examples", job, *settings, input_of(job), output, *arguments]
    return [*PATTERNMILL, job, input_of(job), output, *arguments]


def peak_of(command, folder):
    """Run a command, and return its peak memory."""
    with Path(folder, "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(Path(log.name).read_text()[-2000:])
    return usage.ru_maxrss * 1024


def whole_process(contender, job, *arguments):
    """The answer is a digest of the output, and the peak memory of the process."""
    scratch = tempfile.TemporaryDirectory()
    output = Path(scratch.name, "output")
    command = command_of(contender, job, arguments, output)
    for part in Path(input_of(job)).iterdir():
        part.read_bytes()  # every contender starts from a warm page cache

    def answer(peak):
        with scratch:
            return digest(job, contender, sorted(output.glob("part-*"))), peak

    return harness.Entry(lambda: peak_of(command, scratch.name), answer)


def digest(job, contender, parts):
    if job == "terasort":
        checksum = 0
        for part in parts:
            checksum = zlib.crc32(part.read_bytes(), checksum)
        return checksum
    from patternmill.data.strings.printing import paste
    from patternmill.data.strings.spans import LINE_ENDS, as_bytes, split

    total = Counter()
    for part in parts:
        lines = split(as_bytes(part.read_bytes()), LINE_ENDS)
        if (job, contender) == ("grep", "Hadoop"):
            counts, matches = lines.partition(b"\t")
            lines = paste(matches, b"\t", counts)
        total.update(lines=lines.size, hashes=int(lines.hashes().sum()))
    return total["lines"], total["hashes"] % 2**64


def measure(contender, *arguments):
    timing = harness.measure(contender, *arguments, repeats=1)
    return timing if timing.cut_off else timing._replace(answer=timing.answer[0], peak_bytes=timing.answer[1])


def race(names):
    ratios = {peer: [] for peer in TARGETS}
    harness.print_header("case", "patternmill, s", "peer, s", "ratio", "our peak", "peer's peak")
    for name in names:
        job, peer, *arguments = CASES[name]
        if peer == "Hadoop" and not HADOOP_HOME.exists():
            print(f"Skipped {name}: run scripts/install-hadoop first.")
            continue
        ours, theirs = (measure(whole_process, who, job, *arguments) for who in ("patternmill", peer))
        harness.check_agreement(name, {"patternmill": ours, peer: theirs})
        ratios[peer].append(theirs.seconds / ours.seconds)
        peaks = (format_size(timing.peak_bytes) for timing in (ours, theirs))
        harness.print_row(name, ours, theirs, f"{ratios[peer][-1]:.1f}x", *peaks)
    for peer, target in TARGETS.items():
        harness.print_verdict(f"Against {peer}", ratios[peer], least_target=target)


def limited_terasort():
    """The answer is whether the output is in order, with the input's records."""
    from patternmill.puma.api import engine_for
    from patternmill.puma.jobs.terasort import validate

    source, scratch = input_of("terasort", 4 * SIZE), tempfile.TemporaryDirectory()
    output = Path(scratch.name, "output")
    command = [*PATTERNMILL, "terasort", source, output, "--memory-limit", str(SIZE)]

    def answer(peak):
        with scratch:
            return validate(output, engine_for()) == validate(source, engine_for(), ordered=False), peak

    return harness.Entry(lambda: peak_of(command, scratch.name), answer)


def sort_beyond_memory():
    timing = measure(limited_terasort)
    if not timing.answer:
        sys.exit("terasort lost or changed records")
    harness.print_header("terasort of", "memory limit", "seconds", "peak")
    harness.print_row(format_size(4 * SIZE), format_size(SIZE), timing, format_size(timing.peak_bytes))


def main():
    names = harness.chosen(["prepare", *CASES, "limited-terasort"], __doc__)
    subprocess.run([*PATTERNMILL, "suite", "--size", "100KB"], check=True, stdout=subprocess.DEVNULL)
    if "prepare" in names:
        for job in KINDS:
            input_of(job)
        input_of("terasort", 4 * SIZE)
    if cases := [name for name in names if name in CASES]:
        race(cases)
    if "limited-terasort" in names:
        sort_beyond_memory()


if __name__ == "__main__":
    main()
