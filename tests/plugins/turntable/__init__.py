"""A tiny task for quick tests, which joins Twinyard as any outside package would."""
