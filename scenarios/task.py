"""What a robot supplies to join the shared loop."""

import fnmatch
import pkgutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, cast, runtime_checkable

if TYPE_CHECKING:
    from ..core.arrays import Array
    from ..core.interfaces import Controller, Stage, Tick
    from ..core.kinematics import SerialArm
    from ..core.taught import Taught, Waypoint
    from ..sim.rig import SimRig
    from .presentation import Presentation
    from .schema import Scenario

type Metrics = dict[str, float | int | bool | None]
COLLISION_N = 5.0  # An unintended contact above this is a collision, in every task.
type DeviceKind = Literal[
    "arm",
    "autopilot",
    "base",
    "battery",
    "camera",
    "drone",
    "gripper",
    "imu",
    "magnet",
    "swing_sensor",
]


@dataclass(frozen=True)
class Metric:
    description: str
    kind: type[float] | type[bool] = float
    needs_truth: bool = True  # If so, it cannot be measured on hardware.


class Scorer(Protocol):
    def observe(self, tick: Tick) -> None:
        """Called each period, while the world is still at `tick.now_ns`."""

    def metrics(self) -> Metrics:
        """The values so far; None for those that have not come about."""


@runtime_checkable
class SignalSource(Protocol):
    """A scorer that also offers truth for plots. No controller sees it."""

    def signals(self) -> Mapping[str, float | Array]:
        """The values for the period last observed, named as `true_<what>_<unit>`."""


class Wiring(Protocol):
    """Builds the parts of one run from its scenario.

    It may also have `models`; `assumed_lenses`, to which calibrated real cameras are resampled;
    and `teaching_flight()`, for a robot that is taught by being flown.
    """

    @property
    def period_ns(self) -> int:
        """The control period."""

    @property
    def teaching_plan(self) -> Sequence[Waypoint]: ...

    @property
    def arms(self) -> Mapping[str, SerialArm]:
        """The data-sheet kinematics of each device of kind `arm`."""

    @property
    def model_files(self) -> Sequence[Path]: ...

    def teach_in_simulation(self) -> Taught: ...

    def simulation(self) -> SimRig: ...

    def stages(self, taught: Taught) -> Mapping[str, Stage]: ...

    def controller(self, taught: Taught) -> Controller: ...

    def scorers(self, truth: SimRig | None) -> Sequence[Scorer]:
        """Without truth, only those that read ticks alone."""


@dataclass(frozen=True, kw_only=True)
class Task:
    """A robot's description. Light to import: checking a scenario loads no simulator."""

    name: str
    summary: str
    folder: Path  # Of its shipped scenarios.
    scenario_type: type[Scenario]
    metrics: Mapping[str, Metric]
    states: tuple[str, ...]  # Mission states, in their usual order.
    devices: Mapping[str, DeviceKind]
    bodies: tuple[str, ...]  # Recorded as truth; faults may push them. `brick_*` stands for many.
    wiring_class: str  # As `module:Class`; it takes the scenario.
    movable: tuple[str, ...] = ()  # Anchored bodies, whose mounts events may move.
    drivers: Mapping[str, str] = field(default_factory=dict)  # To emulate; default: by kind.
    models: Mapping[str, str] = field(default_factory=dict)  # Each recipe, as `module:NAME`.
    presentation_name: str | None = None  # Its `Presentation`, as `module:NAME`.
    env_class: str | None = None  # Its `EnvDescription`; takes the scenario and `period_ns`.
    predictor_class: str = "twinyard.scenarios.fitting:Replayed"  # For `calibrate twin`.
    own_controller: type | None = None  # Set by the loader, if the scenario names one.

    def wire(self, scenario: Scenario) -> Wiring:
        if ":" in scenario.controller.method:
            from .own_controller import OwnWiring

            return cast("Wiring", OwnWiring(self.own_controller, scenario))
        wiring: Wiring = pkgutil.resolve_name(self.wiring_class)(scenario)
        return wiring

    def bodies_among(self, links: Collection[str]) -> tuple[str, ...]:
        return tuple(name for each in self.bodies for name in fnmatch.filter(links, each))

    def presentation(self) -> Presentation:
        from .presentation import Presentation

        name = self.presentation_name
        return pkgutil.resolve_name(name) if name else Presentation()
