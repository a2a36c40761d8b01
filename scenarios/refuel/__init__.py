"""The GP25 refuelling cell: its task, scoring, models and shipped scenarios."""
