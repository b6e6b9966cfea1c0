"""Black-box and classical models, tuned by cross-validation, to judge the equations against."""
