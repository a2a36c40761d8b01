"""The loop and all that drives it: recordings, campaigns, reports, GUI, command line."""
