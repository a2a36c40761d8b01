"""`calibrate camera`, `calibrate hand-eye` and `calibrate twin`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import InputError
from .options import AsJson, Overrides, ScenarioName
from .output import print_json

if TYPE_CHECKING:
    from ...perception.calibration.boards import Board
    from ...perception.calibration.hand_eye import HandEye, Residual

app = typer.Typer(name="calibrate", help="Match the twin to the real thing.", no_args_is_help=True)

NewFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A new file for the result.")]
Millimetres = typer.Option(min=0.01, max=10_000, metavar="MM")


class LensModel(StrEnum):
    pinhole = "pinhole"
    fisheye = "fisheye"


@app.command()
def camera(
    photos: Annotated[list[Path], typer.Argument(help="Photographs, or folders of them.")],
    board: Annotated[
        str,
        typer.Option(metavar="9x6", help="A chessboard's inner corners, or a ChArUco's squares."),
    ],
    square_mm: Annotated[float, Millimetres] = 25.0,
    charuco: Annotated[
        str | None, typer.Option(metavar="DICTIONARY", help="Its markers, such as 6X6_250.")
    ] = None,
    marker_mm: Annotated[float | None, Millimetres] = None,
    model: LensModel = LensModel.pinhole,
    out: NewFile = None,
    as_json: AsJson = False,
) -> None:
    """Measure a lens from photographs of a board, and write it as a ROS calibration file."""
    from ...core.lens_file import ros_text
    from ...core.whole_file import refuse_existing, write_new
    from ...perception.calibration.camera import calibrate_camera

    if out:
        refuse_existing(out)
    result = calibrate_camera(photos, _board(board, square_mm, charuco, marker_mm), model.value)
    lens = result.lens
    if out:
        write_new(out, ros_text(lens, re.sub(r"\W", "_", out.stem, flags=re.ASCII)))
    if as_json:
        return print_json({**vars(lens), **vars(result), "file": out})
    for name, reason in result.left_out.items():
        print(f"left out {name}: {reason}")
    print(f"{lens.model} lens of {lens.width} x {lens.height}, from {len(result.used)} photographs")
    print(f"focal length  {lens.fx:.2f}, {lens.fy:.2f} px (± {result.focal_sigma_px:.2f})")
    print(f"centre        {lens.cx:.2f}, {lens.cy:.2f} px")
    print(f"distortion    {', '.join(f'{each:.5f}' for each in lens.distortion)}")
    print(
        f"corners       fit to {result.rms_px:.3f} px RMS over {result.coverage:.0%} of the image"
    )
    if result.coverage < 0.6:
        print("Beyond them the distortion is a guess: add photographs near the edges.")
    return _say_written(out)


def _board(size: str, square_mm: float, charuco: str | None, marker_mm: float | None) -> Board:
    from ...perception.calibration.boards import MAX_SIDE, CharucoBoard, Chessboard

    sides = re.fullmatch(r"\s*([0-9]{1,3})\s*[xX×,*]\s*([0-9]{1,3})\s*", size)
    columns, rows = map(int, sides.groups()) if sides else (0, 0)
    if not 3 <= min(columns, rows) <= max(columns, rows) <= MAX_SIDE:
        raise InputError(f"--board {size}: should be COLUMNSxROWS, each from 3 to {MAX_SIDE}")
    if (charuco is None) != (marker_mm is None):
        raise InputError("a ChArUco board needs both --charuco and --marker-mm")
    if charuco and marker_mm:
        return CharucoBoard(columns, rows, square_mm / 1e3, marker_mm / 1e3, charuco)
    return Chessboard(columns, rows, square_mm / 1e3)


@app.command("hand-eye")
def hand_eye(
    hand: Annotated[Path, typer.Argument(help="Rows of t, x, y, z, qx, qy, qz, qw, in the base.")],
    eye: Annotated[Path, typer.Argument(help="The same for the camera, in its target's frame.")],
    target_in_eye: Annotated[
        bool, typer.Option("--target-in-eye", help="EYE holds the target in the camera instead.")
    ] = False,
    fixed_eye: Annotated[
        bool, typer.Option("--fixed-eye", help="The camera stands; the hand carries the target.")
    ] = False,
    order: Annotated[
        str, typer.Option(metavar="HAND[,EYE]", help="Of quaternions: xyzw or wxyz.")
    ] = "xyzw",
    unit: Annotated[str, typer.Option(metavar="HAND[,EYE]", help="Of positions: m or mm.")] = "m",
    out: NewFile = None,
    as_json: AsJson = False,
) -> None:
    """Find a camera's pose on a hand, and their clocks' offset, from two pose logs."""
    from pydantic_core import to_json

    from ...core.whole_file import refuse_existing, write_new
    from ...perception.calibration.hand_eye import calibrate_hand_eye
    from ...perception.calibration.pose_log import read_pose_log

    if out:
        refuse_existing(out)
    units = _for_each_log("--unit", unit, ("m", "mm"))
    orders = _for_each_log("--order", order, ("xyzw", "wxyz"))
    moved, seen = (
        read_pose_log(path, unit_m=1e-3 if size == "mm" else 1.0, w_first=first == "wxyz")
        for path, size, first in zip((hand, eye), units, orders, strict=True)
    )
    result = calibrate_hand_eye(moved, seen.inverted() if target_in_eye != fixed_eye else seen)
    carried, standing = ("target", "camera") if fixed_eye else ("camera", "target")
    report = {"version": 1, "carried": carried, **vars(result)}
    if out:
        write_new(out, to_json(report, indent=2).decode() + "\n")
    if as_json:
        print_json(report)
    else:
        _show_hand_eye(result, carried, standing)
        _say_written(out)
    if result.halves and not result.consistent:
        raise typer.Exit(1)


def _for_each_log(option: str, text: str, valid: tuple[str, ...]) -> tuple[str, str]:
    words = [each.strip() for each in text.lower().split(",")]
    if len(words) > 2 or not set(words) <= set(valid):
        raise InputError(f"{option} {text}: should be {' or '.join(valid)}, or one for each log")
    return words[0], words[-1]


def _show_hand_eye(result: HandEye, carried: str, standing: str) -> None:
    for title, position, turn in (
        (f"{carried} in the hand", result.position_m, result.quaternion_xyzw),
        (f"{standing} in the base", result.target_position_m, result.target_quaternion_xyzw),
    ):
        print(f"{title}  {_listed(position)} m, quaternion xyzw {_listed(turn)}")
    print(f"time offset         {result.time_offset_s:+.4f} s, to add to the eye's times")
    print(f"residual            {_sized(result.residual)} RMS, over {result.poses} poses")
    if result.halves_apart is None:
        print("the halves of the log cannot be solved alone, so this result has no check")
    else:
        crossed = " and ".join(_sized(each.residual_on_other) for each in result.halves)
        verdict = "" if result.consistent else "; do not trust this result"
        print(f"the halves          differ by {_sized(result.halves_apart)}{verdict}")
        print(f"each on the other   {crossed}")
    print(f"the eye's scale     {result.eye_scale:.3f}")


@app.command()
def twin(
    scenario: ScenarioName,
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Runs, or CSV files.")],
    fit: Annotated[list[str], typer.Option(metavar="KEY", help="A number to fit. Repeatable.")],
    out: NewFile = None,
    test: Annotated[
        list[Path] | None,
        typer.Option(metavar="LOG", help="Judge on this. Default: every third window."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="CHANNEL=A,B,C", help="A CSV's columns, by name or number from 0."),
    ] = None,
    rate_hz: Annotated[float | None, typer.Option(help="Of a CSV's rows, if untimed.")] = None,
    horizon_s: Annotated[float | None, typer.Option(help="How far ahead to predict.")] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Fit a scenario's masses, lengths and lags to a log, and write one that extends it."""
    from ..calibration.twin import calibrate_twin

    result = calibrate_twin(
        scenario,
        logs,
        fit,
        out=out,
        tests=test or (),
        overrides=overrides or (),
        columns=column or (),
        rate_hz=rate_hz,
        horizon_s=horizon_s,
    )
    if as_json:
        print_json(result)
    else:
        for key, each in result.parameters.items():
            change = f"-> {each.after:g} ± {each.sigma:.2g}" if each.determined else "is kept;"
            print(f"{key}: {each.before:g} {change} {each.note}".rstrip())
        print(f"RMS error on {result.tested_windows} unfitted windows of {result.horizon_s:g} s:")
        for name, miss in result.prediction_error.items():
            ends = f"{miss.before_at_horizon:.3g} -> {miss.after_at_horizon:.3g}"
            print(f"  {name}: {miss.before:.3g} -> {miss.after:.3g}; at their ends {ends}")
        _say_written(result.scenario)
    if not any(each.determined for each in result.parameters.values()):
        raise typer.Exit(1)


def _listed(values: tuple[float, ...]) -> str:
    return f"[{', '.join(f'{each:.5f}' for each in values)}]"


def _sized(residual: Residual) -> str:
    return f"{residual.mm:.2f} mm, {residual.deg:.3f}°"


def _say_written(path: Path | None) -> None:
    print(f"Written to {path}" if path else "Nothing was written.")
