"""What an operator teaches the refuelling cell, and what follows from it."""

from collections.abc import Mapping

from ...assets.refuel.gripper import ARM, MOUNTS, X_GM, X_GN
from ...assets.refuel.nozzle import X_NP
from ...core.arrays import Array, Pose
from ...core.pose import inverse
from ...core.taught import Taught, Waypoint
from ...core.taught_view import TaughtView
from ..servo_mission import check_taught

PLAN = (
    Waypoint(name="home", instruction="Face the nozzle's grip block from about 0.6 m, jaws open."),
    Waypoint(
        name="nozzle_view",
        instruction="Centre the grip block in the forward camera, square on, from about 0.25 m.",
        camera="forward_camera",
    ),
    Waypoint(
        name="nozzle_grasped",
        instruction="Enter the pockets to 1.5 mm from the palm; close the jaws.",
    ),
    Waypoint(
        name="nozzle_lifted", instruction="Lift the nozzle straight up, 30 mm clear of its cup."
    ),
    Waypoint(
        name="adapter_search", instruction="Put the upward camera about 0.6 m under the adapter."
    ),
    Waypoint(
        name="adapter_view",
        instruction="Centre the adapter in the upward camera, square on, from about 0.25 m, "
        "with the collar's gaps parallel to the lugs.",
        camera="up_camera",
    ),
    Waypoint(name="adapter_seated", instruction="Push the nozzle home without turning it."),
    Waypoint(
        name="adapter_locked", instruction="Turn the nozzle about its axis until it is locked."
    ),
)

# By part: its camera, the waypoint at which it is mated, and where the gripper then has it.
_MATING = {
    "nozzle": ("forward_camera", "nozzle_grasped", X_GN @ X_NP),
    "adapter": ("up_camera", "adapter_seated", X_GM),
}


def taught_views(taught: Taught) -> dict[str, TaughtView]:
    """Each part's goal view. Refuses taught data that is not this task's."""
    check_taught(taught, PLAN, ARM)
    return {
        part: TaughtView(
            camera=camera,
            image=taught.images[f"{part}_view"],
            X_WT=ARM.forward(taught.joints_rad[f"{part}_view"]),
            X_TP=taught_pose(part, taught.joints_rad),
            X_TC_drawn=MOUNTS[camera],
        )
        for part, (camera, _, _) in _MATING.items()
    }


def taught_pose(part: str, joints_rad: Mapping[str, Array]) -> Pose:
    """X_GP in the part's goal view, by the motion from there to mating."""
    _, mated, X_GP = _MATING[part]
    return inverse(ARM.forward(joints_rad[f"{part}_view"])) @ ARM.forward(joints_rad[mated]) @ X_GP
