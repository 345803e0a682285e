import sympy as sp
latex = sp.latex
