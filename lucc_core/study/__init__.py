"""From a `study.toml` to aligned maps, a legend and the record of past change."""
