"""The refuelling cell in simulation."""
