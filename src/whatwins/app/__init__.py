"""`whatwins serve`: the studies in a browser, on this machine alone."""
