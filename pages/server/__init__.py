"""Server lifespan, ASGI middleware and background tasks."""
