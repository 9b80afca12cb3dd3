"""Games on disk: Parquet parts, and the manifest that lists them."""
