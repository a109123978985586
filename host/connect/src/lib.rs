//! SSH and local execution, credential sources and request signing.
