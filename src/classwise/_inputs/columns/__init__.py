"""Which column of a table has which role: truth, predictions, scores, weights and so on."""
