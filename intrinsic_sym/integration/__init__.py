"""The one place that integrates or sums in symbols."""
