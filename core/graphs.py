"""Shortest ways through small directed graphs."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable


def shortest_ways[Vertex: Hashable](
    edges: Iterable[tuple[Vertex, Vertex, float]], start: Vertex
) -> dict[Vertex, list[Vertex]]:
    """For each vertex that can be reached, nearest first, those on the way, both ends included."""
    leaving = defaultdict(list)
    for source, target, cost in edges:
        leaving[source].append((target, cost))
    ways: dict[Vertex, list[Vertex]] = {}
    order = itertools.count()  # Ties go to the edge that was listed first.
    queue = [(0.0, next(order), [start])]
    while queue:
        spent, _, way = heapq.heappop(queue)
        if way[-1] not in ways:
            ways[way[-1]] = way
            for target, cost in leaving[way[-1]]:
                heapq.heappush(queue, (spent + cost, next(order), [*way, target]))
    return ways
