"""One module per kind of table, each behind the `Table` interface."""
