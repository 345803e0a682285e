"""Declaring models and making new ones from old."""
