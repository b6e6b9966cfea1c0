"""Whole jobs that join several packages; a command and the API both call them."""
