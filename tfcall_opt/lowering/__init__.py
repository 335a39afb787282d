"""From the tf dialect to what other runtimes read."""
