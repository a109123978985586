//! CloudFormation, Heat and Cloudify files, and converting those that have no mistake.
#![no_main]

use mortise_formats::{Nested, convert};
use mortise_fuzz::{ENTRY, files, limits, read};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let files = files(data);
    if read(&files) {
        convert(ENTRY, &files, Nested::Converted, &limits()).ok();
    }
});
