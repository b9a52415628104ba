"""Counts and summaries that merge by addition."""
