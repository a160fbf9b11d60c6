"""The segment, element and dot operators, and Groups."""
