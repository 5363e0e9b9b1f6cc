"""What identifies a plugin's work: its declared version, or else its own source."""
