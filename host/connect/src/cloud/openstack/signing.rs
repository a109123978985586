//! Points a plugin's request at the real service, and adds the token.

use mortise_model::target::CloudRequest;
use mortise_model::{Failure, FailureKind};

use super::keystone::Session;

pub(super) const TOKEN: &str = "x-auth-token";

pub(super) fn sign(
    mut request: CloudRequest,
    session: &Session,
    service: &str,
) -> Result<CloudRequest, Failure> {
    let Session { login, project, catalogue, token, .. } = session;
    let endpoint = catalogue.endpoint(&login.options, service, &project.id)?;
    let filled = |part: &str| {
        let is_project = matches!(part, "~project" | "%7Eproject" | "%7eproject");
        if is_project { project.id.clone() } else { part.to_owned() }
    };
    let path: Vec<_> = request.uri().path().split('/').map(filled).collect();
    let mut uri = endpoint.url + &path.join("/");
    for (index, pair) in request.uri().query().into_iter().flat_map(|it| it.split('&')).enumerate()
    {
        uri.push(if index == 0 { '?' } else { '&' });
        uri += &pair.split_once('=').map_or(pair.into(), |(k, v)| format!("{k}={}", filled(v)));
    }
    // With Keystone, a plugin could make credentials of its own and carry them off.
    if service.starts_with("identity") || uri.starts_with(&format!("{}/", login.url)) {
        return Err(Failure::new(FailureKind::Denied, "no plugin may call Keystone")
            .hint("no grant allows this; `~project` in a URL stands for the project's ID"));
    }
    *request.uri_mut() = uri.parse().map_err(|error| {
        let message = format!("the request to `{service}` cannot be sent: {error}");
        Failure::new(FailureKind::Invalid, message)
    })?;
    request.headers_mut().insert(TOKEN, token.clone());
    if let Some(authorities) = &login.authorities {
        request.extensions_mut().insert(authorities.clone());
    }
    Ok(request)
}
