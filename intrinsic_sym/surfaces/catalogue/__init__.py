"""Ready declarations: densities and ranges, and nothing derived from them."""
