"""Access to the rows, held or read again, for one model or two."""
