"""Fitting, saved fits, prediction and comparison."""
