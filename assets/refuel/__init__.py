"""The refuelling cell: gripper, nozzle, adapter and their surroundings."""
