"""The `classwise` command."""
