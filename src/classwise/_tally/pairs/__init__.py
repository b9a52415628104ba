"""Two models' rows, lined up and checked to be the same rows."""
