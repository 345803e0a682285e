"""Ranges, text, signs and exact rewriting."""
