"""The `classwise` command."""

import gc

# Imports make many objects and no garbage, so the collector is slowed before they run.
gc.set_threshold(1_000_000)
