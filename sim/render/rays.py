"""A lens as the rasteriser sees it: the rays of each 4 x 4 block of pixels, and a tree of them.

Triangles are tested against these rays, so no image is ever warped and every lens costs the same.
"""

import numpy as np

from ...core.arrays import Array
from ...core.lens import Lens
from .compiling import Buffer, inlined
from .lanes import Lanes, lane_numbers
from .vectors import Vector, plus_times, vector_at

BLOCK = 4


class RayGrid:
    """`blocks[row, column]` holds a block's central unit ray and its change per pixel in u and v.

    `tree[node]` bounds the unit rays of each of a node's 4 x 4 children by a ball (x, y, z,
    radius; NaN outside the image). `levels` gives the first node and the nodes per row of each
    level, from the parents of blocks up to the root.
    """

    def __init__(self, lens: Lens, samples: Buffer) -> None:
        """`samples` are the offsets (du, dv) from a pixel's centre at which it will be tested."""
        self.samples = samples
        u, v = (np.arange(0, size, BLOCK) + (BLOCK - 1) / 2 for size in (lens.width, lens.height))
        rays = np.moveaxis(lens.rays(np.stack(np.meshgrid(u, v), axis=-1)), -1, 0).copy()
        # On the plane z = 1, a pinhole's rays are exactly linear in the pixel.
        scale = rays[2] if lens.model == "pinhole" else 1.0
        per_v, per_u = np.gradient(rays / scale, BLOCK, axis=(1, 2), edge_order=2)
        blocks = np.concatenate((rays, per_u * scale, per_v * scale), dtype=np.float32)
        self.blocks = np.moveaxis(blocks, 0, -1).copy()

        centres, per_u, per_v = np.split(blocks, 3)
        reach = (BLOCK - 1) / 2 + float(np.abs(samples).max())
        ends = -reach, reach
        corners = [centres + a * per_u + b * per_v for a in ends for b in ends]
        radii = np.max([_norm(corner / _norm(corner) - centres) for corner in corners], axis=0)
        balls = np.concatenate((centres, radii[None] + 1e-6))
        nodes: list[Buffer] = []
        levels = []
        while balls[0].size > 1:
            children = _in_sixteens(balls)
            levels.append((sum(map(len, nodes)), children.shape[2]))
            nodes.append(np.moveaxis(children, 0, 2).reshape(-1, 4, 16))
            centres = np.nanmean(children[:3], axis=-1).astype(np.float32)
            radii = np.nanmax(_norm(children[:3] - centres[..., None]) + children[3], axis=-1)
            balls = np.concatenate((centres, radii[None]))
        self.tree = np.ascontiguousarray(np.concatenate(nodes))
        self.levels = np.array(levels)
        off_axis = np.arccos(np.clip(rays[2], -1, 1)) + 3 * _norm(np.abs(per_u) + np.abs(per_v))
        self.half_angle = min(float(off_axis.max()), np.pi)  # Of a cone round the whole view.


def _norm(vectors: Buffer) -> Array:
    norms: Array = np.sqrt((vectors * vectors).sum(axis=0))
    return norms


def _in_sixteens(balls: Buffer) -> Buffer:
    _, rows, columns = balls.shape
    padded = np.pad(balls, ((0, 0), (0, -rows % 4), (0, -columns % 4)), constant_values=np.nan)
    rows, columns = padded.shape[1] // 4, padded.shape[2] // 4
    return padded.reshape(4, rows, 4, columns, 4).swapaxes(2, 3).reshape(4, rows, columns, 16)


@inlined
def block_rays(block: Buffer, du: Lanes, dv: Lanes) -> Vector:
    """The rays, nearly unit, through points (du, dv) from the centres of a block's pixels."""
    u, v = (lane_numbers() & 3) - 1.5 + du, (lane_numbers() >> 2) - 1.5 + dv
    along_u = plus_times(vector_at(block, 0), vector_at(block, 3), u)
    return plus_times(along_u, vector_at(block, 6), v)
