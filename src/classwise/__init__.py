"""Evaluate multi-class classifiers class by class, with intervals that hold."""
