"""Plots. Each takes and returns a Matplotlib ``Axes``; Matplotlib is imported only to make a new one."""
