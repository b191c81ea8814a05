"""Screens: layout and keys. What they show comes from `panes`, `tabs` and `overviews`."""
