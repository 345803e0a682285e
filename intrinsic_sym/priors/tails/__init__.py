"""The mass of a prior or posterior near the boundary of the parameter space."""
