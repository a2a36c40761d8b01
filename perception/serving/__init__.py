"""Model serving: the server, its repository of versions, and the client that runs use."""
