"""`tailsess ship`: raw lines from a web host to a tailsess elsewhere."""
