"""One-file pages and notebook views: parts made in Python, laid out by templates."""
