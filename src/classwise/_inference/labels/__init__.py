"""Intervals and paired tests of the label metrics, from the confusion matrix alone."""
