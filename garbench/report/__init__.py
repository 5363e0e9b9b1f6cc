"""Turns results into a page, tables and figures. It needs neither weights nor datasets."""
