"""The HTTP interface, one module per page. Routes only translate."""
