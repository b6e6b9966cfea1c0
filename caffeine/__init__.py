"""Symbolic regression in canonical form."""
