"""OpenStack behind a proxy: a stand-in in this process, or the real services."""
