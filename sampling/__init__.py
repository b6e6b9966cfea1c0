"""Design spaces and designs of experiments."""
