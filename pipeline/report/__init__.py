"""The report: one HTML file with no scripts, which loads nothing from anywhere."""
