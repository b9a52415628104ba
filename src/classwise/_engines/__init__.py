"""Run the passes over a table, wherever it lives. No metric code belongs here."""
