"""Commands on fits."""
