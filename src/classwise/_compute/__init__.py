"""From rows and from results to results: one model, runs, comparisons, findings and the gate."""
