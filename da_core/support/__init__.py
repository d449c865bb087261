"""What every layer uses: errors, wording, storage, the cache and parallel work."""
