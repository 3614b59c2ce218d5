"""Index draws: from weights or logits, filtered or not, with or without replacement."""
