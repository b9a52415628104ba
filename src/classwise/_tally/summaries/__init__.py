"""Summaries of scores that merge by addition."""
