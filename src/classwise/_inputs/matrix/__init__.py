"""Confusion and cost matrices: their cells, their margins and their classes."""
