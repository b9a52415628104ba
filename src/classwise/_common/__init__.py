"""What every layer shares: the error type, wording, array types and threads."""
