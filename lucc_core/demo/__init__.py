"""The built-in study: synthetic land cover on the real geography of Zhejiang."""
