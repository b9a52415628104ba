"""The public functions and classes, which only wire the layers together."""
