"""The keyframes' poses, and the measurements between them, solved by GTSAM."""

from collections.abc import Iterable

import gtsam
import numpy as np

from ...core.arrays import Pose
from ...core.level_matrix import lifted, on_floor
from ...core.pose import inverse
from .alignment import Belief, spreads

ORIGIN = 0  # The node that fixes the map's frame.
TILT_RAD, BOUNCE_M = 0.01, 0.02  # How far a body on a floor strays from level.
_LEAST_NOISE = spreads(0.003, 0.015)  # Of an edge: calibration's errors do not average out.
_CONSISTENT = 25.0  # The rise in chi-squared that a loop may cause.


class PoseGraph:
    """With `level`, every body stands on one flat floor."""

    def __init__(self, *, level: bool) -> None:
        self.poses: dict[int, Pose] = {}
        self._level = level
        self._edges: dict[int, dict[int, Belief]] = {}  # [a][b] is b in a; both ways are kept.

    def add(self, node: int, X_MB: Pose) -> None:
        self.poses[node], self._edges[node] = X_MB, {}

    def link(self, a: int, b: int, b_in_map: Belief) -> None:
        """Records where b was measured to be, with a taken as exact."""
        edge = Belief(inverse(self.poses[a]) @ b_in_map.X, b_in_map.covariance + _LEAST_NOISE)
        self._join(a, b, edge)

    def close_loop(self, a: int, b: int, b_in_map: Belief) -> bool:
        """Links two distant nodes and spreads the error, unless drift cannot explain it."""
        before = self._solve()[1]
        self.link(a, b, b_in_map)
        poses, after = self._solve()
        if after - before > _CONSISTENT:
            del self._edges[a][b], self._edges[b][a]
            return False
        self.poses = poses
        return True

    def within(self, nodes: Iterable[int], steps: int) -> set[int]:
        reached = set(nodes)
        for _ in range(steps):
            reached = reached.union(*(self._edges[node] for node in reached))
        return reached

    def remove(self, node: int) -> None:
        """Its best-known neighbour takes over its edges, so the graph stays in one piece."""
        edges = self._edges.pop(node)
        del self.poses[node]
        for other in edges:
            del self._edges[other][node]
        heir = min(edges, key=lambda other: edges[other].covariance.trace())
        back = _reversed(edges.pop(heir))
        for other, edge in edges.items():
            if other not in self._edges[heir]:
                self._join(heir, other, back.moved(edge.X, edge.covariance))

    def _join(self, a: int, b: int, edge: Belief) -> None:
        self._edges[a][b], self._edges[b][a] = edge, _reversed(edge)

    def _solve(self) -> tuple[dict[int, Pose], float]:
        """The best poses, and their chi-squared."""
        graph, values, noise = gtsam.NonlinearFactorGraph(), gtsam.Values(), gtsam.noiseModel
        flat = noise.Diagonal.Sigmas(np.array((TILT_RAD, TILT_RAD, 1e3, 1e3, 1e3, BOUNCE_M)))
        for node, X in self.poses.items():
            values.insert(node, gtsam.Pose3(X))
            if node == ORIGIN:
                graph.addPriorPose3(node, gtsam.Pose3(X), noise.Isotropic.Sigma(6, 1e-5))
            elif self._level:
                graph.addPriorPose3(node, gtsam.Pose3(lifted(on_floor(X))), flat)
            for other, edge in self._edges[node].items():
                if other < node:
                    model = noise.Gaussian.Covariance(edge.covariance)
                    graph.add(gtsam.BetweenFactorPose3(node, other, gtsam.Pose3(edge.X), model))
        settings = gtsam.GaussNewtonParams()
        settings.setMaxIterations(5)
        settings.setAbsoluteErrorTol(0.5)
        solved = gtsam.GaussNewtonOptimizer(graph, values, settings).optimize()
        return {node: solved.atPose3(node).matrix() for node in self.poses}, 2 * graph.error(solved)


def _reversed(edge: Belief) -> Belief:
    X_BA = inverse(edge.X)
    return Belief(X_BA, edge.moved(X_BA).covariance)
