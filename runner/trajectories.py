"""A run's trajectories, as files in the TUM benchmark's format."""

import re
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from ..core.clock import NS_PER_S, to_s
from ..core.errors import InputError
from ..core.navigation_messages import Localisation
from ..core.whole_file import refuse_existing, write_new
from ..perception.slam.trajectory import Trajectory, tum_text
from .recording import layout
from .recording.reader import Recording


def trajectories_of(run: str | Path) -> dict[str, Trajectory]:
    """Each SLAM stage's poses, as it reported them, and `truth_<body>` for each recorded body."""
    recording, rows = Recording(run), defaultdict(list)
    topics = {topic for topic, _, data in recording.messages(layout.READING) if b"Localis" in data}
    for name, fix in recording.readings(*(topic.removeprefix(layout.READING) for topic in topics)):
        if isinstance(fix, Localisation) and fix.status != "lost":
            rows[name].append((to_s(fix.captured_ns), (*fix.position_m, fix.yaw_rad)))
    found = {name: Trajectory.planar(*zip(*each, strict=True)) for name, each in rows.items()}
    for body, series in recording.truth().items():
        positions, quaternions = series.values[:, :3], series.values[:, 3:]
        found[f"truth_{body}"] = Trajectory.of(series.time_ns / NS_PER_S, positions, quaternions)
    return found


def export_trajectories(run: str | Path, out: str | Path | None = None) -> list[Path]:
    """Writes one file for each, by default under `trajectories` in the run's folder."""
    folder = Recording(run).folder / "trajectories" if out is None else Path(out)
    files = {
        folder / f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)}.txt": trajectory
        for name, trajectory in trajectories_of(run).items()
    }
    if not files:
        raise InputError(f"{run}: holds neither a SLAM stage's poses nor the simulator's truth")
    for path in files:
        refuse_existing(path)
    with ExitStack() as on_failure:  # All or none, or the next try would be refused.
        for path, trajectory in files.items():
            write_new(path, tum_text(trajectory))
            on_failure.callback(path.unlink)
        on_failure.pop_all()
    return list(files)
