"""The one place that turns expressions into numbers."""
