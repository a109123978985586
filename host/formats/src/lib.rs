//! Readers that turn files into blueprints.
