"""The bundled tasks. Each is written as a user's would be."""
