"""From the spellings in the input to classes."""
