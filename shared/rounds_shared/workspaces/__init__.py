"""Backing up, restoring and deleting a workspace. See docs/backup.md."""
