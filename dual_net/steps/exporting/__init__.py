"""What `export` makes its formats from."""
