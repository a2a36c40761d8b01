"""Many runs of one scenario: by seed, across variants, or in search of its worst case."""
