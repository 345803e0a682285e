"""The worked derivation of a model, and its text, Markdown, LaTeX and JSON forms."""
