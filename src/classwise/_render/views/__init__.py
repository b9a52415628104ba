"""What each kind of result shows, as blocks that text and Markdown lay out."""
