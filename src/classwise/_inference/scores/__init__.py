"""Values, intervals and paired tests of the score metrics, from summaries of the rows."""
