//! Uploading blueprints, and reading them back.

use axum::Json;
use axum::extract::State;
use axum::response::NoContent;
use mortise_model::files;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::access::scope::Token;
use crate::app::Shared;
use crate::archive;
use crate::http::answer::{Created, Download};
use crate::http::body::{Keyed, Upload};
use crate::http::extract::{Path, Query};
use crate::http::route::{ADMINISTRATOR, DEPLOYER, Route, VIEWER};
use crate::library::{BlueprintContents, BlueprintVersion};
use crate::name::Name;
use crate::paging::{Page, Paging};
use crate::problem::{Code, Problem, Result};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "listBlueprints",
            "GET /v1/blueprints",
            VIEWER,
            list,
            "List the latest version of each blueprint",
        ),
        Route::new(
            "uploadBlueprint",
            "POST /v1/blueprints/{blueprint}/versions",
            DEPLOYER,
            upload,
            "Upload a version\n\
             The body is one blueprint file, a tar.gz or a zip. If it holds the same as the \
             latest version, that version is given again.",
        ),
        Route::new(
            "listVersions",
            "GET /v1/blueprints/{blueprint}/versions",
            VIEWER,
            versions,
            "List a blueprint's versions, newest first",
        ),
        Route::new(
            "getVersion",
            "GET /v1/blueprints/{blueprint}/versions/{version}",
            VIEWER,
            version,
            "List a version's files",
        ),
        Route::new(
            "getFile",
            "GET /v1/blueprints/{blueprint}/versions/{version}/file",
            DEPLOYER,
            file,
            "Read one file of a version",
        ),
        Route::new(
            "deleteBlueprint",
            "DELETE /v1/blueprints/{blueprint}",
            ADMINISTRATOR,
            delete,
            "Delete every version\nDeployments keep their own copies.",
        ),
    ]
}

async fn list(
    State(app): State<Shared>,
    token: Token,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<BlueprintVersion>>> {
    Ok(Json(app.library.page(&paging, |latest| token.covers_name(latest.name.as_str())).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct UploadQuery {
    /// The path of the top blueprint in an archive, or the name to give a single file.
    entry: Option<String>,
}

async fn upload(
    State(app): State<Shared>,
    token: Token,
    Path(name): Path<Name>,
    Query(UploadQuery { entry }): Query<UploadQuery>,
    Keyed(Upload(bytes), claim): Keyed<Upload>,
) -> Result<Created<BlueprintContents>> {
    let add = async {
        let bundle = app.unpacker.unpack(bytes, entry.clone()).await?;
        let entry = archive::entry(&bundle, entry)?;
        Ok(app.library.add(name, token.name.as_str(), entry, bundle).await?)
    };
    let contents = app.answers.once(claim.as_ref(), add).await?;
    let BlueprintVersion { name, version, .. } = &contents.about;
    Ok(Created(format!("/v1/blueprints/{name}/versions/{version}"), contents))
}

async fn versions(
    State(app): State<Shared>,
    Path(name): Path<Name>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<BlueprintVersion>>> {
    Ok(Json(app.library.versions(&name, &paging).await?))
}

async fn version(
    State(app): State<Shared>,
    Path((name, version)): Path<(Name, u32)>,
) -> Result<Json<BlueprintContents>> {
    Ok(Json(app.library.get(&name, version).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FileQuery {
    /// As the version lists it.
    path: String,
}

async fn file(
    State(app): State<Shared>,
    Path((name, version)): Path<(Name, u32)>,
    Query(FileQuery { path }): Query<FileQuery>,
) -> Result<Download> {
    let listed = app.library.get(&name, version).await?.files;
    let Some(file) = listed.iter().find(|file| file.path == path) else {
        let missing = files::missing(&path, listed.iter().map(|file| file.path.as_str()));
        return Err(Problem {
            help: missing.hint,
            ..Problem::new(Code::NotFound, missing.message)
        });
    };
    Ok(Download(app.library.read(file).await?))
}

async fn delete(State(app): State<Shared>, Path(name): Path<Name>) -> Result<NoContent> {
    app.library.remove(&name).await?;
    Ok(NoContent)
}
