"""The measurements, a module for each command. Each returns what its JSON file holds."""
