"""The recipes of the refuelling cell's two models."""

from ...assets.refuel.adapter import adapter_part
from ...assets.refuel.nozzle import X_NP, holder_link, nozzle_body, nozzle_part
from ...assets.refuel.surroundings import adapter_housing
from ...core.pose import inverse
from ..part_recipe import PartRecipe

NOZZLE = PartRecipe(
    nozzle_part(),
    [visual.moved(inverse(X_NP)) for visual in (*nozzle_body(), *holder_link().visuals)],
    roll_deg=55,
)
ADAPTER = PartRecipe(adapter_part(), [adapter_housing()], roll_deg=180)
