"""The default search beside Operon and the black boxes."""
