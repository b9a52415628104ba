"""From arrays, tables and files to checked batches of rows."""
