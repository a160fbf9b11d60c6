"""Markdown and charts, made from what a JSON file holds."""
