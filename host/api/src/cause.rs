//! Why a connection failed.

use std::error::Error;

/// The innermost error, since each one around it says only that a request failed.
pub fn root_cause(mut error: &dyn Error) -> String {
    while let Some(inner) = error.source() {
        error = inner;
    }
    error.to_string()
}
