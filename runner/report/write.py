"""Writes a report's files, and replaces none unless told to."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError
from ...core.whole_file import whole_file
from ..campaign.folder import PLAN, Campaign
from ..recording.layout import FILE_NAME
from ..recording.reader import Recording
from .campaign_page import campaign_page
from .run_page import run_page


@dataclass(frozen=True)
class Written:
    page: Path
    video: Path | None


def write_report(
    folder: str | Path, out: str | Path | None = None, *, video: bool = False, force: bool = False
) -> Written:
    """Without `out`, the page takes the first free name of report.html, report-2.html and so on."""
    source = Path(folder)
    is_campaign = (source / PLAN).is_file()
    if not (is_campaign or source.is_file() or (source / FILE_NAME).is_file()):
        cause = "is not the folder of a run or a campaign" if source.exists() else "no such folder"
        raise InputError(f"{source}: {cause}")
    recording = None if is_campaign else Recording(source)
    if video and recording is None:
        raise InputError(f"{source}: is a campaign; --video needs one run")
    written = _choose(recording.folder if recording else source, out, video, force)
    page = run_page(recording) if recording else campaign_page(Campaign.read(source))
    if recording and written.video:
        from .video import write_video

        with whole_file(written.video, replace=force) as partial:
            write_video(recording, partial)
    with whole_file(written.page, replace=force) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")
    return written


def _choose(folder: Path, out: str | Path | None, video: bool, force: bool) -> Written:
    if out is not None and Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: the page's name should end in .html")
    for number in itertools.count(1):
        page = Path(out or folder / ("report.html" if number == 1 else f"report-{number}.html"))
        written = Written(page, page.with_suffix(".mp4") if video else None)
        taken = [path for path in (page, written.video) if path and os.path.lexists(path)]
        if force or not taken:
            break
        if out is not None:
            cause = "exists; choose another --out, or replace it with --force"
            raise InputError(f"{taken[0]}: {cause}")
    return written
