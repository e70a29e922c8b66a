"""The PUMA jobs in plain Python. Each takes {file name: bytes} and returns the lines of output."""

import itertools
import math
import re
from collections import Counter, defaultdict
from fractions import Fraction


def _lines(files):
    return [line for text in files.values() for line in text.splitlines() if line.strip(b" \t{},")]


def _counted(counts):
    return [b"%b\t%d" % pair for pair in counts.items()]


def wordcount(files):
    return _counted(Counter(word for text in files.values() for word in text.split()))


def invertedindex(files):
    return [word + b"\t" + name.encode() for name, text in files.items() for word in set(text.split())]


def termvectorperhost(files, cutoff=10):
    return [
        b"%b\t%b:%d" % (name.encode(), word, count)
        for name, text in files.items()
        for word, count in Counter(text.split()).most_common()
        if count >= cutoff
    ]


def sequencecounts(files):
    counts = Counter()
    for name, text in files.items():
        for words in map(bytes.split, text.splitlines()):
            counts.update(b"|".join([*words[at : at + 3], name.encode()]) for at in range(len(words) - 2))
    return _counted(counts)


def rankedinvertedindex(files):
    output = []
    for line in _lines(files):
        key, count = line.rsplit(b"\t", 1)
        sequence, name = key.rsplit(b"|", 1)
        output.append(b"%b\t%d|%b" % (sequence, int(count), name))
    return output


def grep(files, regex, group=0):
    lines = [line.decode(errors="surrogateescape") for text in files.values() for line in text.splitlines()]
    matches = [match[group] for line in lines for match in re.finditer(regex, line, re.ASCII)]
    return _counted(Counter(match.encode(errors="surrogateescape") for match in matches if match))


def selfjoin(files, all_pairs=False):
    lasts = defaultdict(set)
    for line in _lines(files):
        *prefix, last = (field.strip(b" \t{}") for field in line.split(b","))
        lasts[b",".join(prefix)].add(last)
    pairs = (lambda fields: itertools.combinations(fields, 2)) if all_pairs else itertools.pairwise
    return [b"%b\t%b,%b" % (prefix, *pair) for prefix in lasts for pair in pairs(sorted(lasts[prefix]))]


def adjlist(files):
    sources, targets = defaultdict(set), defaultdict(set)
    for line in _lines(files):
        source, target = re.findall(rb"[^\s{},]+", line)
        targets[source].add(target)
        sources[target].add(source)
    return [
        b"%b\tfrom{%b}:to{%b}"
        % (vertex, b",".join(sorted(sources[vertex])), b",".join(sorted(targets[vertex])))
        for vertex in {*sources, *targets}
    ]


def movie(line):
    name, reviews = re.sub(rb"[\s{}]", b"", line).split(b":")
    return name, {user: int(rating) for user, rating in re.findall(rb"([^,]+)_(\d)", reviews)}


def histogram_ratings(files):
    return _counted(Counter(b"%d" % rating for line in _lines(files) for rating in movie(line)[1].values()))


def histogram_movies(files):
    edges = [Fraction(halves, 2) for halves in range(3, 11)]
    reviews = [movie(line)[1] for line in _lines(files)]
    means = [Fraction(sum(ratings.values()), len(ratings)) for ratings in reviews if ratings]
    return _counted(Counter(b"%.1f" % next((edge for edge in edges if mean < edge), 5) for mean in means))


def _squared_cosine(first, second):
    product = sum(rating * second.get(user, 0) for user, rating in first.items())
    lengths = [sum(rating**2 for rating in ratings.values()) for ratings in (first, second)]
    return Fraction(product**2, math.prod(lengths) or 1)


def _nearest(line, centroids):
    """`centroids` maps each cluster to a movie's line."""
    scores = {cluster: _squared_cosine(movie(line)[1], movie(centroids[cluster])[1]) for cluster in centroids}
    cluster = max(sorted(scores), key=scores.get)
    return cluster, round(math.sqrt(scores[cluster]) * 10**9)


def classification(files, centroids):
    return [b"%d\t%b" % (_nearest(line, centroids)[0], movie(line)[0]) for line in _lines(files)]


def kmeans(files, centroids, threshold=0.01, max_rounds=10):
    """The members' lines, and {cluster: (similarity in billionths, movie, members)}."""
    centroids = dict(centroids)
    similarities = dict.fromkeys(centroids, 10**9)
    for _ in range(max_rounds):
        members = {cluster: [] for cluster in centroids}
        for line in _lines(files):
            cluster, similarity = _nearest(line, centroids)
            members[cluster].append((similarity, line))
        change = 0
        for cluster in filter(members.get, members):
            mean = Fraction(sum(similarity for similarity, _ in members[cluster]), len(members[cluster]))
            _, centroids[cluster], similarity = min(
                (abs(own - mean), line, own) for own, line in members[cluster]
            )
            change += abs(similarity - similarities[cluster])
            similarities[cluster] = similarity
        if change / len(centroids) < threshold * 10**9:
            break
    model = {c: (similarities[c], movie(centroids[c])[0], len(members[c])) for c in centroids}
    return [b"%d\t%b" % (cluster, line) for cluster in members for _, line in members[cluster]], model


def terasort(files):
    return sorted(data[at : at + 100] for data in files.values() for at in range(0, len(data), 100))
