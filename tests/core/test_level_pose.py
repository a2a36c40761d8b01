import math

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from twinyard.core.graphs import shortest_ways
from twinyard.core.level_pose import LevelPose, wrapped
from twinyard.core.pose import inverse, pose, turn_z


def matrix(level):
    return pose((level.xy.real, level.xy.imag, level.z)) @ turn_z(level.yaw)


@pytest.mark.parametrize("seed", range(10))
def test_level_poses_compose_as_matrices_do(seed):
    rows = np.random.default_rng(seed).uniform(-9, 9, (2, 4))
    a, b = (LevelPose(complex(x, y), z, yaw) for x, y, z, yaw in rows)
    assert matrix(a.inverse() @ b) == pytest.approx(inverse(matrix(a)) @ matrix(b))
    assert abs(wrapped(a.yaw)) <= math.pi
    assert a.angle(a._replace(yaw=a.yaw + math.tau + 0.1)) == pytest.approx(0.1)


@pytest.mark.parametrize("seed", range(10))
def test_shortest_ways_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    costs = rng.uniform(1, 9, (12, 12)) * (rng.random((12, 12)) < 0.2)
    ways = shortest_ways([(a, b, costs[a, b]) for a, b in np.argwhere(costs).tolist()], 0)
    lengths = [costs[ways[v][:-1], ways[v][1:]].sum() if v in ways else np.inf for v in range(12)]
    assert lengths == pytest.approx(dijkstra(costs, indices=0))
