"""The paper's table of modules, and the causes of loss, from the folders of `bricks` campaigns."""

import argparse
import json
from pathlib import Path

from twinyard.scenarios.bricks.task import CAUSES, MODULES


def column(folder: Path) -> dict[str, str]:
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    metrics = summary["metrics"]

    def total(name: str) -> int:
        return round(metrics.get(name, {}).get("sum") or 0)

    def share(part: int, whole: int) -> str:
        return f"{part}/{whole} ({100 * part / max(whole, 1):.1f}%)"

    cells, tried = {"Rounds": str(summary["runs"])}, total("bricks_total") - total("carried_over")
    for module in MODULES:
        cells[module], tried = share(total(f"{module}_ok"), tried), total(f"{module}_ok")
    cells["place"] = share(total("bricks_placed"), tried + total("carried_over"))
    cells["Overall"] = share(total("bricks_placed"), total("bricks_total"))
    for name in (*(f"lost_to_{cause}" for cause in CAUSES), "collisions", "avoidable_collisions"):
        cells[f"`{name}`"] = str(total(name))
    for name in ("place_error_mm", "seconds_per_brick", "ate_mm"):
        figures = metrics[name]
        cells[f"`{name}`"] = (
            f"{figures['p50']:.1f}, {figures['max']:.1f}" if figures["count"] else ""
        )
    return cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="CAMPAIGN")
    columns = {folder.name: column(folder) for folder in parser.parse_args().folders}
    print(f"| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row in next(iter(columns.values())):
        print(f"| {row} | {' | '.join(cells[row] for cells in columns.values())} |")
