"""The browser tools: each is a page, and the actions that it may ask of Python."""
