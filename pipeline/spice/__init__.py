"""Decks as text, and ngspice as a library. Nothing here knows about studies."""
