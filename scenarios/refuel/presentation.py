"""How a refuelling run is shown."""

from ..presentation import Plot, Presentation, Viewpoint

_XYZ = ("x", "y", "z")

PRESENTATION = Presentation(
    plots=(
        Plot(title="Pixel error", unit="px", signals={"pixel_error_px": ("mean",)}, log=True),
        Plot(title="Translation error", unit="mm", signals={"translation_error_mm": _XYZ}),
        Plot(title="Rotation error", unit="deg", signals={"rotation_error_deg": _XYZ}),
        Plot(title="Tool velocity", unit="m/s", signals={"velocity_m_s": _XYZ}),
        Plot(title="Tool turn rate", unit="deg/s", signals={"turn_rate_deg_s": _XYZ}),
        Plot(title="Contact force", unit="N", signals={"true_force_n": ("gripper", "adapter")}),
        Plot(title="True distance", unit="mm", signals={"true_error_mm": ("to goal",)}, log=True),
        Plot(title="True angle", unit="deg", signals={"true_error_deg": ("to goal",)}, log=True),
    ),
    stage_cameras={"nozzle": "forward_camera", "adapter": "up_camera"},
    overview=Viewpoint(eye=(-1.6, -3.4, 1.7), target=(0.9, -0.2, 1.15), field_deg=36.0),
    follow="gripper",
    close_up=Viewpoint(eye=(-0.2, -1.15, 0.08), target=(0.17, -0.04, 0.16), field_deg=28.0),
)
