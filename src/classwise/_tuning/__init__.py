"""Searching for a decision rule that serves a goal."""
