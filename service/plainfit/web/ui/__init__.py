"""The web pages. They read through the workflows; their script writes through the API."""
