"""Where the parts meet: the node graph, the `fpl` command and the demo."""
