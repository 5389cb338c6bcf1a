"""The Python API: what `import longplay` offers. The package's own `__init__.py` lists the names."""
