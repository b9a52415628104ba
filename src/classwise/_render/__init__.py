"""Results as text, Markdown, JSON, CSV, plots and HTML."""
