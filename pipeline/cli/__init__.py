"""What the commands share: arguments, terminal output and progress."""
