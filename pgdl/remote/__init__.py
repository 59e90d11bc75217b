"""The commands by which a participant takes part from a terminal."""
