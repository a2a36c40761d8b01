"""Brings a tool to a part: servo onto its taught view, then replay the taught way in."""

from ..assets.connect.cell import CellModel
from ..core.pose import inverse
from ..core.taught import Taught, Waypoint
from ..core.taught_view import TaughtView
from .mission import Steps
from .servo_mission import ServoMission, check_taught
from .servo_settings import ServoMissionSettings

PART = "part"
# Near the end of its reach an arm brakes less hard than the path asks, and would overshoot.
_APPROACH_PACE = 0.35
PLAN = (
    Waypoint(name="home", instruction="Face the part from about four and a half times its width."),
    Waypoint(
        name="part_view",
        instruction="Centre the part in the camera, square on, from about twice its width.",
        camera="camera",
    ),
    Waypoint(name="part_mated", instruction="Align the tool with the part, `cell.gap_mm` from it."),
)


def taught_view(cell: CellModel, taught: Taught) -> TaughtView:
    check_taught(taught, PLAN, cell.arm)
    X_WT, X_WM = (cell.arm.forward(taught.joints_rad[name]) for name in ("part_view", "part_mated"))
    return TaughtView(
        camera="camera",
        image=taught.images["part_view"],
        X_WT=X_WT,
        X_TP=inverse(X_WT) @ X_WM @ cell.X_TP_mated,
        X_TC_drawn=cell.X_TC,
    )


class ConnectController(ServoMission):
    def __init__(
        self, settings: ServoMissionSettings, cell: CellModel, taught: Taught, period_ns: int
    ) -> None:
        super().__init__(settings, cell.arm, taught, {PART: taught_view(cell, taught)}, period_ns)
        self._stand_off_m = cell.target.shape.radius / 2

    def _steps(self) -> Steps[None]:
        self._require_home()
        yield from self._to_joints("start", "home")
        goal = yield from self._servo(PART)
        yield from self._mate(
            PART, goal, "part_mated", self._stand_off_m, approach_pace=_APPROACH_PACE
        )
        yield from self._settle("insert_part")
        yield "aligned"
