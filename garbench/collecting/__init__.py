"""Asking people: a page that shows two images, and the file of their votes."""
