"""Wire protocols, drivers, emulators and the safety guard."""
