"""Grammars, stimuli and trial tables: types, readers and validation."""
