"""Every file of a results folder: its name, its format, and what makes it stale."""
