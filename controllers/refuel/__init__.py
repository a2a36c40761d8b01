"""The refuelling mission."""
