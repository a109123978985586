//! Native blueprints, as YAML and as JSON, and files of inputs.
#![no_main]

use mortise_fuzz::{expect_help, files, limits, read};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    read(&files(data));
    if let Err(found) = mortise_formats::read_inputs("inputs.yaml", data, &limits()) {
        expect_help(&found);
    }
});
