"""The inliner. It knows no dialect: each answers for its own ops through `rules`."""
