"""The robot's side: cameras, the executor with its safety envelope, and recording. It needs no torch."""
