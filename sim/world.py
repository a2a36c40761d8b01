"""One PyBullet world, with its links addressed by name and posed in their own frames."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..assets.body import Link
from ..assets.visual import Visual
from ..core.arrays import Array, Pose
from ..core.clock import NS_PER_S
from ..core.constants import GRAVITY
from ..core.pose import from_quaternion, inverse, pose, pose_entries, to_quaternion, transform
from .bullet import bullet, silenced
from .render.scene import Item, Lighting, Scene
from .urdf import urdf_file

# Bodies may overlap by this. With less, redundant contacts kick a part as it is clamped.
CONTACT_SLOP_M = 5e-5
type Contacts = dict[tuple[str, str], Array]


@dataclass(frozen=True)
class Handle:
    """Where a link is in PyBullet."""

    body: int
    index: int  # -1 for the root.
    center_of_mass: Array
    centered: bool  # Its centre of mass is its origin.


class World:
    """Starts no motor and adds no damping: whatever holds or slows a body is modelled."""

    def __init__(
        self, lighting: Lighting, rate_hz: int = 240, connection: int = bullet.DIRECT
    ) -> None:
        self.lighting = lighting
        self.step_s = 1 / rate_hz
        self.now_ns = 0
        self.client: int = bullet.connect(connection)
        self.bodies: list[Sequence[Link]] = []
        self.handles: dict[str, Handle] = {}
        self.node_names: list[str] = []  # Of all that cameras see, in the order of `node_poses`.
        self.mounts: dict[str, Pose] = {}  # Where each anchored body or marking is held.
        self.pushes: list[tuple[str, ArrayLike]] = []  # Those of this step, by link.
        self.before_step: list[Callable[[], None]] = []
        self.after_step: list[Callable[[], None]] = []
        self._rate_hz = rate_hz
        self._steps = 0
        self._names: dict[tuple[int, int], str] = {}
        self._looks: list[Sequence[Visual]] = []  # By node.
        self._placers: list[Callable[[], Array]] = []
        self._scene: Scene | None = None
        self._anchors: dict[str, int] = {}
        self._holds: dict[tuple[str, str], int] = {}
        self._closed = False
        bullet.setGravity(0, 0, -GRAVITY, physicsClientId=self.client)
        with silenced():
            bullet.setPhysicsEngineParameter(
                fixedTimeStep=self.step_s,
                # The default iterative solver lets a clamped part sag by millimetres; this one is
                # exact, and quicker too. The small softness keeps redundant contacts solvable.
                constraintSolverType=bullet.CONSTRAINT_SOLVER_LCP_DANTZIG,
                globalCFM=1e-6,
                contactSlop=CONTACT_SLOP_M,
                deterministicOverlappingPairs=1,
                enableFileCaching=0,
                physicsClientId=self.client,
            )

    def add(self, links: Sequence[Link], X_WB: Pose, *, fixed: bool = False) -> None:
        with urdf_file(links) as path:
            body = bullet.loadURDF(
                path,
                X_WB[:3, 3],
                to_quaternion(X_WB),
                useFixedBase=fixed,
                flags=bullet.URDF_USE_INERTIA_FROM_FILE
                | bullet.URDF_USE_IMPLICIT_CYLINDER
                | bullet.URDF_IGNORE_VISUAL_SHAPES,
                physicsClientId=self.client,
            )
        indices = {links[0].name: -1}
        for index in range(len(links) - 1):
            indices[bullet.getJointInfo(body, index, self.client)[12].decode()] = index
            bullet.setJointMotorControl2(
                body, index, bullet.VELOCITY_CONTROL, force=0, physicsClientId=self.client
            )
        self.bodies.append(links)
        for link in links:
            index = indices[link.name]
            center = np.array(link.center_of_mass)
            self.handles[link.name] = Handle(body, index, center, not center.any())
            self._names[body, index] = link.name
            bullet.changeDynamics(
                body, index, lateralFriction=link.friction, physicsClientId=self.client
            )
        # In a call of its own: giving a damping makes PyBullet ignore the link's index.
        bullet.changeDynamics(
            body, -1, linearDamping=0, angularDamping=0, physicsClientId=self.client
        )
        seen = {link.name: link.visuals for link in links if link.visuals}
        if seen:
            self.add_looks(seen, lambda: self.poses_of(seen))

    def add_looks(self, nodes: Mapping[str, Sequence[Visual]], place: Callable[[], Array]) -> None:
        """Things that cameras see; `place` gives their poses. They need not be bodies."""
        self.node_names += nodes.keys()
        self._looks += nodes.values()
        self._placers.append(place)
        self._scene = None

    def add_marking(self, name: str, visuals: Sequence[Visual], X_WB: Pose) -> None:
        """Something on a mount that nothing can touch, and that therefore needs no body."""
        self.mounts[name] = X_WB
        self.add_looks({name: visuals}, lambda: self.mounts[name][np.newaxis])

    @property
    def scene(self) -> Scene:
        if self._scene is None:
            self._scene = Scene(
                Item(visual, node, node) for node, own in enumerate(self._looks) for visual in own
            )
        return self._scene

    def node_poses(self) -> Array:
        return np.concatenate([place() for place in self._placers])

    def place_of(self, name: str) -> tuple[Sequence[float], Sequence[float]]:
        """A link's position and quaternion."""
        handle = self.handles[name]
        # PyBullet's precise poses are those of the centre of mass; its link frames are float32.
        if handle.index < 0:
            position, xyzw = bullet.getBasePositionAndOrientation(handle.body, self.client)
        else:
            position, xyzw = bullet.getLinkState(handle.body, handle.index, 0, 1, self.client)[:2]
        if not handle.centered:
            position = (position - from_quaternion(xyzw) @ handle.center_of_mass).tolist()
        return position, xyzw

    def pose_of(self, name: str) -> Pose:
        return np.array(pose_entries(*self.place_of(name))).reshape(4, 4)

    def poses_of(self, names: Iterable[str]) -> Array:
        entries: list[float] = []
        for name in names:
            entries += pose_entries(*self.place_of(name))
        return np.array(entries).reshape(-1, 4, 4)

    def push(self, name: str, force_W: ArrayLike, p_W: ArrayLike | None = None) -> None:
        """A force for the coming step, at a point in the world or else at the centre of mass."""
        handle = self.handles[name]
        self.pushes.append((name, force_W))
        if p_W is None:
            p_W = transform(self.pose_of(name), handle.center_of_mass)
        bullet.applyExternalForce(
            handle.body, handle.index, force_W, p_W, bullet.WORLD_FRAME, self.client
        )

    def anchor(self, name: str, X_WB: Pose) -> None:
        """Hold a free body's root at a pose by a stiff mount. Call again to move the mount."""
        self.mounts[name] = X_WB
        if (handle := self.handles.get(name)) is None:  # A marking.
            return
        position, xyzw = transform(X_WB, handle.center_of_mass), to_quaternion(X_WB)
        if name not in self._anchors:
            self._anchors[name] = bullet.createConstraint(
                *(handle.body, -1, -1, -1, bullet.JOINT_FIXED, (0, 0, 0), (0, 0, 0), position),
                physicsClientId=self.client,
            )
        bullet.changeConstraint(
            self._anchors[name], position, xyzw, maxForce=1e6, physicsClientId=self.client
        )

    def hold(self, holder: str, held: str, force_n: float) -> None:
        """Static friction between two clamped links: they keep the relative pose that they have.

        PyBullet's own friction acts on velocity alone, so a clamped part creeps out by millimetres
        whenever the arm swings. The hold stands in for their contact, and slips above `force_n`.
        """
        a, b = self.handles[holder], self.handles[held]
        X_AB = inverse(self.pose_of(holder) @ pose(a.center_of_mass)) @ self.pose_of(held)
        X_AB = X_AB @ pose(b.center_of_mass)
        constraint = self._holds[holder, held] = bullet.createConstraint(
            *(a.body, a.index, b.body, b.index, bullet.JOINT_FIXED, (0, 0, 0)),
            *(X_AB[:3, 3], (0, 0, 0), to_quaternion(X_AB)),
            physicsClientId=self.client,
        )
        bullet.changeConstraint(constraint, maxForce=force_n, physicsClientId=self.client)

    def release(self, holder: str, held: str) -> None:
        bullet.removeConstraint(self._holds.pop((holder, held)), self.client)

    def set_colliding(self, first: str, second: str, colliding: bool) -> None:
        a, b = self.handles[first], self.handles[second]
        bullet.setCollisionFilterPair(a.body, b.body, a.index, b.index, colliding, self.client)

    def contacts(self) -> Contacts:
        """The net force of the last step on the first of each pair of touching links."""
        sums: dict[tuple[int, int, int, int], list[float]] = {}
        for point in bullet.getContactPoints(physicsClientId=self.client):
            if point[9] > 0:
                n, _, pressure, grip_u, u, grip_v, v = point[7:14]
                total = sums.setdefault(point[1:5], [0.0, 0.0, 0.0])
                total[0] += pressure * n[0] + grip_u * u[0] + grip_v * v[0]
                total[1] += pressure * n[1] + grip_u * u[1] + grip_v * v[1]
                total[2] += pressure * n[2] + grip_u * u[2] + grip_v * v[2]
        forces = {
            (self._names[body_a, link_a], self._names[body_b, link_b]): np.array(total)
            for (body_a, body_b, link_a, link_b), total in sums.items()
        }
        for pair, constraint in self._holds.items():
            force = np.array(bullet.getConstraintState(constraint, self.client)[:3])
            if force.size:  # Empty until the hold's first step.
                forces[pair] = forces.get(pair, 0) + force
        return forces

    def settle(self, seconds: float) -> None:
        """Let bodies come to rest where they were put, before the clock starts."""
        for _ in range(round(seconds * self._rate_hz)):
            for call in self.before_step:
                call()
            bullet.stepSimulation(self.client)

    def step(self) -> None:
        for call in self.before_step:
            call()
        bullet.stepSimulation(self.client)
        self._steps += 1
        self.now_ns = self._steps * NS_PER_S // self._rate_hz
        for call in self.after_step:
            call()
        self.pushes.clear()

    def close(self) -> None:
        if not self._closed:  # PyBullet reuses client numbers: a second call would hit another.
            self._closed = True
            bullet.disconnect(self.client)
            # These lead back here, and would keep megabytes alive until a full collection.
            self.before_step, self.after_step, self._placers = [], [], []
