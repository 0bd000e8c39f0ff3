"""Who may do what. See docs/access.md."""
