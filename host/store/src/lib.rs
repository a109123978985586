//! The journal and blobs, in SQLite.
