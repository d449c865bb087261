"""The Targets page's widgets."""
