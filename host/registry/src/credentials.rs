//! The logins that `docker login` and `oras login` leave behind.

use std::path::PathBuf;
use std::{env, fs, io};

use docker_credential::{CredentialRetrievalError as Error, DockerCredential};
use mortise_model::Failure;
use oci_client::secrets::RegistryAuth;

use crate::invalid;

pub(crate) fn login_for(registry: &str) -> Result<RegistryAuth, Failure> {
    let folder = env::var_os("DOCKER_CONFIG").filter(|it| !it.is_empty()).map(PathBuf::from);
    let Some(folder) = folder.or_else(|| Some(env::home_dir()?.join(".docker"))) else {
        return Ok(RegistryAuth::Anonymous);
    };
    let path = folder.join("config.json");
    let unusable = |why: String| {
        invalid(format!("cannot get the login for {registry} from {}: {why}", path.display()))
            .hint(format!("run `docker login {registry}`, or set DOCKER_CONFIG to another folder"))
    };
    let config = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok(RegistryAuth::Anonymous);
        }
        config => config.map_err(|error| unusable(error.to_string()))?,
    };
    // Docker files its own registry's login under an older address.
    let key = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential_from_reader(&config[..], key) {
        Ok(DockerCredential::UsernamePassword(user, secret)) => {
            Ok(RegistryAuth::Basic(user, secret))
        }
        Ok(DockerCredential::IdentityToken(_)) => Err(unusable(
            "it is an identity token, and only a user name with a password or access token works"
                .into(),
        )),
        Err(Error::NoCredentialConfigured) => Ok(RegistryAuth::Anonymous),
        Err(Error::HelperFailure { stdout, .. }) if stdout.contains("credentials not found") => {
            Ok(RegistryAuth::Anonymous)
        }
        // Its stdout is where a secret would be.
        Err(Error::HelperFailure { helper, stderr, .. }) => {
            Err(unusable(format!("`{helper}` failed: {}", stderr.trim())))
        }
        Err(Error::HelperCommunicationError) => {
            Err(unusable("the credential helper that it names cannot be run".into()))
        }
        Err(Error::ConfigReadError) => Err(unusable("it is not Docker's JSON".into())),
        Err(error) => Err(unusable(error.to_string().to_lowercase())),
    }
}
