"""Universal Robots arms through ur-rtde, and an emulator of their controller."""
