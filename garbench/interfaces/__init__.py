"""What plugins implement and what they are handed. Import these from `garbench`."""
