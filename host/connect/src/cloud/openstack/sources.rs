//! Which OpenStack cloud a target means: one in `clouds.yaml`, or the one in the `OS_*` variables.

use mortise_model::target::Target;
use mortise_model::{Failure, FailureKind};

use super::files::Files;
use super::options::Options;
use crate::variable;

/// With any of these set, the variables are meant as a login.
const LOGIN: [&str; 6] = [
    "OS_AUTH_URL",
    "OS_USERNAME",
    "OS_USER_ID",
    "OS_APPLICATION_CREDENTIAL_ID",
    "OS_APPLICATION_CREDENTIAL_NAME",
    "OS_TOKEN",
];

/// What the variables may add to the cloud that OS_CLOUD names. A dashboard's file has no password.
const ADDITIONS: [&str; 4] = ["password", "application_credential_secret", "cacert", "interface"];

pub(super) fn find(target: &Target) -> Result<Options, Failure> {
    // A target that names a profile takes nothing from variables, which may be another cloud's.
    let ambient = |name: &str| variable(name).filter(|_| target.profile.is_none());
    let region = target.region.clone().map(|region| (region, "the target's `region`"));
    let region = region.or_else(|| Some((ambient("OS_REGION_NAME")?, "OS_REGION_NAME")));
    let wanted = region.as_ref().map(|(region, _)| region.as_str());

    let named = target.profile.clone().or_else(|| ambient("OS_CLOUD"));
    let mut options = match &named {
        None if LOGIN.into_iter().any(|name| variable(name).is_some()) => environment(),
        _ => {
            let files = Files::read()?;
            files.options(choose(target, &files, named.as_deref())?, wanted)?
        }
    };
    for key in ADDITIONS {
        let name = format!("OS_{}", key.to_uppercase());
        if let Some(value) = ambient(&name).filter(|_| named.is_some() && !options.has(key)) {
            options.set(key, Some(&value), name);
        }
    }
    if let Some((region, place)) = &region {
        options.set("region_name", Some(region), (*place).to_owned());
    }
    if let Some(endpoint) = &target.endpoint {
        options.set("auth_url", Some(endpoint), "the target's `endpoint`".to_owned());
    }
    Ok(options)
}

fn environment() -> Options {
    let mut options = Options::of_environment();
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        if let Some(key) = name.strip_prefix("OS_") {
            options.set(&key.to_lowercase(), Some(&value), name.to_string());
        }
    }
    options
}

fn choose<'a>(target: &Target, files: &'a Files, named: Option<&str>) -> Result<&'a str, Failure> {
    let clouds = Vec::from_iter(files.clouds());
    let chosen = match (named, &clouds[..]) {
        (Some(name), _) => clouds.iter().find(|cloud| **cloud == name),
        (None, [only]) => Some(only),
        (None, _) => None,
    };
    if let Some(chosen) = chosen {
        return Ok(chosen);
    }
    let places = files.places();
    let has = if clouds.is_empty() { "none".to_owned() } else { clouds.join(", ") };
    let denied = |message: String| Failure::new(FailureKind::Denied, message);
    Err(match named {
        Some(name) => {
            let by = if target.profile.is_some() { "the target's `profile`" } else { "OS_CLOUD" };
            denied(format!("there is no OpenStack cloud `{name}`, which {by} names"))
                .hint(format!("add it to clouds.yaml, or mend {by}"))
                .detail(format!("Mortise looked at:\n- {places}\nThe clouds there: {has}"))
        }
        None if clouds.is_empty() => denied("no OpenStack credentials were found".into())
            .hint("source the cloud's openrc file, or put its clouds.yaml in ~/.config/openstack")
            .detail(format!(
                "Mortise looked at:\n- the target's `profile`, and OS_CLOUD\n\
                 - OS_AUTH_URL and the other OS_* variables\n- {places}"
            )),
        None => denied(format!("there are several OpenStack clouds in {places}: {has}"))
            .hint("choose one with OS_CLOUD, or with the target's `profile`"),
    })
}
