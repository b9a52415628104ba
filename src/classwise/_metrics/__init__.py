"""The formulas, and the registry that every other layer reads."""
