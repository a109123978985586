//! Other people's templates, from `MORTISE_CORPUS` or else `../shared/corpus` beside the repository.

use std::path::{Path, PathBuf};

use mortise_formats::{Folder, Formats};
use mortise_model::blueprint::Reader;
use mortise_model::{Json, Limits};

#[test]
fn each_public_template_declares_the_resources_that_a_plain_parser_finds() {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus");
    let corpus = std::env::var_os("MORTISE_CORPUS").map_or_else(beside, PathBuf::from);
    let Ok(expected) = std::fs::read(corpus.join("expected.json")) else {
        return eprintln!("skipped: there is no corpus at {}", corpus.display());
    };
    let expected: serde_json::Map<String, Json> = serde_json::from_slice(&expected).unwrap();
    let files = Folder::open(&corpus, &Limits::default()).unwrap();
    for (path, expected) in &expected {
        let (blueprint, _) = Formats::new(Limits::default()).read(path, &files, None);
        let declared = blueprint.resources.iter();
        let declared: Json =
            declared.filter_map(|(name, it)| Some((name, it.source_type.clone()?))).collect();
        assert_eq!(expected["format"], blueprint.format, "{path}");
        assert_eq!(expected["resources"], declared, "{path}");
    }
}
