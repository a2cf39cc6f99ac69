"""The web pages. The server renders every state and every message; a script only sends forms."""
