//! The published schema of a manifest.

use std::path::Path;

use mortise_model::manifest::Manifest;

#[test]
fn the_manifest_schema_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../wit/manifest.schema.json");
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Manifest)).unwrap() + "\n";
    if std::env::var_os("MORTISE_UPDATE_SCHEMAS").is_some() {
        std::fs::write(&path, &schema).unwrap();
    }
    let published = std::fs::read_to_string(path).unwrap();
    assert!(published == schema, "run this test with MORTISE_UPDATE_SCHEMAS=1 to write it again");
}
