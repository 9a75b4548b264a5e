"""The bundled analysis plugins."""
