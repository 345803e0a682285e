import sympy as sp
def normalised(density, support, domain):
    raise NotImplementedError
