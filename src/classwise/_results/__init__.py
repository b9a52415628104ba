"""Reports, comparisons, gates and tunings: figures and findings, with no layout."""
