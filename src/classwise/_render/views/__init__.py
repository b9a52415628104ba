"""One module for each kind of result, which holds its `View`."""
