"""Results as standalone source code."""
