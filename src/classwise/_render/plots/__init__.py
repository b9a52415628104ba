"""Matplotlib plots. Each is worked out as a `Panel` first, so bad input leaves no empty figure."""
