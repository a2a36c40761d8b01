"""The taught map as SVG, with the flight on it as the controller believes it went."""

import base64
from collections.abc import Mapping
from html import escape

import cv2
import numpy as np

from ...core.arrays import Array, Image
from ...core.taught import Taught
from ...core.taught_map import Landmark

_FLOWN, _SHUT, _PATH, _WAY = "#2c7dd6", "#e5484d", "#e8a317", "#8f99a8"
_PER_M = 40  # Units of the drawing.
_MARGIN_M = 1.1
_THUMB_PX = (42, 28)
_MOST_POINTS = 600


def draw_map(taught: Taught, signals: Mapping[str, Array]) -> str:
    """`signals` holds each one's values so far, a row for each time."""
    if (route_map := taught.route_map) is None:
        return ""
    layout = route_map.layout()
    pictures = {
        name: layout[name].xy + layout[name].facing * (each.centre + 0.25)
        for name, each in route_map.landmarks.items()
    }
    spots = np.array([*pictures.values(), *(pose.xy for pose in layout.values())])
    low = complex(spots.real.min() - _MARGIN_M, spots.imag.min() - _MARGIN_M)
    size = complex(spots.real.max() + _MARGIN_M, spots.imag.max() + _MARGIN_M) - low
    turn = -1j if size.imag > size.real else 1  # Pages are wider than they are tall.
    width = max(size.real, size.imag, 9.0) * _PER_M
    height = min(size.real, size.imag) * _PER_M

    def at(spot: complex) -> tuple[int, int]:
        point = (spot - low - size / 2) * turn * _PER_M
        return round(width / 2 + point.real), round(height / 2 - point.imag)

    def line(spots: list[complex], colour: str, weight: float, more: str = "") -> str:
        points = " ".join("{},{}".format(*at(spot)) for spot in spots)
        style = f'fill="none" stroke="{colour}" stroke-width="{weight}" stroke-linejoin="round"'
        return f'<polyline points="{points}" {style} {more}/>'

    flown, shut, reached = (
        set(np.ravel(signals.get(name, ())).tolist()) for name in ("manoeuvre", "shut", "reached")
    )
    parts = []
    for index, each in sorted(enumerate(route_map.manoeuvres), key=lambda e: e[0] in flown):
        way = [layout[each.source].xy, *((layout[each.to] @ leg.pose).xy for leg in each.legs)]
        if index in shut:
            parts.append(line(way, _SHUT, 5, 'stroke-dasharray="7 5"'))
        else:
            parts.append(line(way, _FLOWN, 6) if index in flown else line(way, _WAY, 1.5))
    for index, (name, landmark) in enumerate(route_map.landmarks.items()):
        (x, y), (left, top) = at(layout[name].xy), at(pictures[name])
        view = _thumbnail(taught.images[name], landmark)
        parts += [
            line([layout[name].xy, pictures[name]], _WAY, 0.7, 'stroke-dasharray="2 3"'),
            f'<circle cx="{x}" cy="{y}" r="6" fill="{_FLOWN if index in reached else _WAY}"/>',
            f'<image x="{left - 15}" y="{top - 14}" width="30" height="20" href="{view}"/>',
            f'<text x="{left}" y="{top + 17}" text-anchor="middle" font-size="12" '
            f'fill="currentColor">{escape(name)}</text>',
        ]
    if len(path := np.reshape(signals.get("map_position_m", ()), (-1, 2))):
        trail = (path[:: -(1 + len(path) // _MOST_POINTS)] @ (1, 1j)).tolist()
        parts.append(line(trail, _PATH, 1.5))
        parts.append('<circle cx="{}" cy="{}" r="5" fill="{}"/>'.format(*at(trail[0]), _PATH))
    return f'<svg viewBox="0 0 {width:.0f} {height:.0f}" role="img">{"".join(parts)}</svg>'


def _thumbnail(view: Image, landmark: Landmark) -> str:
    corners = np.clip(landmark.outline, 0, 0.99) * view.shape[1::-1]
    (left, top), (right, bottom) = corners.min(axis=0).astype(int), corners.max(axis=0).astype(int)
    cut = view[top : bottom + 1, left : right + 1, ::-1]
    small = cv2.resize(cut, _THUMB_PX, interpolation=cv2.INTER_AREA)
    data = base64.b64encode(cv2.imencode(".jpg", small)[1].tobytes()).decode()
    return f"data:image/jpeg;base64,{data}"
