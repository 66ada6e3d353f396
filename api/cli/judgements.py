"""Commands on judgements."""
