"""The `classwise` command."""

import gc

# Imports make many objects and no garbage, so this comes before them.
gc.set_threshold(100_000)
