"""What users read and run: claims, reports, plots, exports and the command line."""
