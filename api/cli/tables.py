"""Commands on tables."""
