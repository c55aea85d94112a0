"""Units and the machines made of them."""
