"""The Parrot AR.Drone 2.0: AT commands, navdata and PaVE video, and an emulator of them."""
