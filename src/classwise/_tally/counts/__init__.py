"""Rows counted into sparse cells, which merge by addition."""
