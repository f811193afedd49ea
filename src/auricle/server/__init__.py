"""The HTTP and WebSocket API, and the review page."""
