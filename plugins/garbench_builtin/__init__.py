"""garbench's built-in plugins. They use the same hooks and public API as anyone else's."""
