use std::path::Path;
use std::{env, fs};

use mortise_sdk::portable;

#[test]
fn the_published_schemas_are_current() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../wit/types");
    for (name, schemas) in portable::schemas() {
        let (path, text) = (folder.join(format!("{name}.json")), format!("{schemas:#}\n"));
        if env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(&path, &text).unwrap();
        }
        let published = fs::read_to_string(&path).unwrap();
        assert!(published == text, "{name}.json is stale: run this test with UPDATE_SCHEMAS=1");
    }
}
