"""How a slung-load run is shown."""

from ..presentation import Plot, Presentation, Viewpoint, draw_detections

PRESENTATION = Presentation(
    plots=(
        Plot(title="Setpoint error", unit="mm", signals={"setpoint_error_mm": ("x", "y")}),
        Plot(title="True distance", unit="mm", signals={"true_error_mm": ("to goal",)}, log=True),
        Plot(title="Swing", unit="deg", signals={"true_swing_deg": ("from vertical",)}),
        Plot(title="Cable tension", unit="N", signals={"true_tension_n": ("tension",)}),
        Plot(title="Cable, as learned", unit="m", signals={"believed_cable_m": ("length",)}),
        Plot(title="Battery power", unit="W", signals={"true_power_w": ("power",)}),
    ),
    stage_cameras={"helipad": "down_camera"},
    overlay=draw_detections,
    overlay_key="A yellow box is a detected H, with its score and a cross at its centre.",
    overview=Viewpoint(eye=(0.6, -7.0, 2.3), target=(2.05, 0.0, 1.5), field_deg=35.0),
    follow="payload",
    close_up=Viewpoint(eye=(-0.9, -2.6, 0.25), target=(0.0, 0.0, 0.55), field_deg=32.0),
)
