"""Objective priors and their propriety."""
