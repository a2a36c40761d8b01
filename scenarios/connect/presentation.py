"""How a `connect` run is shown."""

from ..presentation import Presentation, Viewpoint
from ..refuel.presentation import PRESENTATION as REFUEL

PRESENTATION = Presentation(
    plots=tuple(plot for plot in REFUEL.plots if "true_force_n" not in plot.signals),
    stage_cameras={"part": "camera"},
    overview=Viewpoint(eye=(-1.0, -3.2, 1.5), target=(0.65, 0.0, 0.45), field_deg=32.0),
    follow="tool",
    close_up=Viewpoint(eye=(-0.45, -0.7, 0.25), target=(0.08, 0.0, 0.0), field_deg=30.0),
)
