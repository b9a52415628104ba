"""What the figures hide, in plain words."""
