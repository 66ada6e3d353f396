"""Both papers, claim by claim. `build` puts the chapters together."""
