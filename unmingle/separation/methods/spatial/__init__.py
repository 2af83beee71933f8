"""The `spatial` method, which gives each source a full covariance a bin. Start at `method`."""
