//! Where AWS credentials and the region come from: the SDKs' chain, in the SDKs' order.

use std::error::Error;
use std::time::Duration;

use aws_config::ecs::EcsCredentialsProvider;
use aws_config::environment::EnvironmentVariableCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::meta::region::ProvideRegion;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider, ProfileSet};
use aws_config::provider_config::ProviderConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region, imds};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use mortise_model::target::{CredentialSource, Target};
use mortise_model::{Failure, FailureKind};

use crate::variable;

/// On an instance the service answers within a millisecond. Elsewhere it never does.
const METADATA_CONNECT_LIMIT: Duration = Duration::from_millis(200);
const METADATA_LIMIT: Duration = Duration::from_secs(1);
const SOURCE_LIMIT: Duration = Duration::from_secs(60);

/// A profile with none of these holds only settings.
const PROFILE_CREDENTIALS: [&str; 6] = [
    "aws_access_key_id",
    "role_arn",
    "sso_session",
    "sso_start_url",
    "credential_process",
    "login_session",
];

pub(super) struct Account {
    pub credentials: Credentials,
    pub region: String,
    pub profiles: ProfileSet,
}

#[derive(Clone, Copy)]
enum Source {
    Environment,
    Profile,
    WebIdentity,
    Container,
    Metadata,
}

/// The profiles and the region, which take no network to find.
async fn configuration(target: &Target) -> Result<(ProfileSet, Option<String>), Failure> {
    let selected = target.profile.clone().map(Into::into);
    let (disk, environment, files) = Default::default();
    let profiles = aws_config::profile::load(&disk, &environment, &files, selected).await;
    let profiles = profiles.map_err(|error| {
        let message = format!("the AWS configuration is unreadable: {}", causes(&error));
        Failure::new(FailureKind::Invalid, message).hint(format!("mend {}", file_names()))
    })?;
    let profile = profiles.selected_profile();

    let region = match &target.region {
        Some(region) => Some(region.clone()),
        None => match variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")) {
            Some(region) => Some(region),
            None => {
                let from_profile =
                    ProfileFileRegionProvider::builder().profile_name(profile).build();
                ProvideRegion::region(&from_profile).await.map(|region| region.to_string())
            }
        },
    };
    Ok((profiles, region))
}

pub(in crate::cloud) async fn source(target: &Target) -> Result<CredentialSource, Failure> {
    let (profiles, region) = configuration(target).await?;
    let profile = profiles.selected_profile();
    let set_up = chain(target).iter().filter(|source| source.is_set_up(&profiles));
    let from: Vec<_> = set_up.map(|source| source.name(profile)).collect();
    if from.is_empty() {
        return Err(none_found(target, profile));
    }
    Ok(CredentialSource::new(from, [("region", region.as_deref())]))
}

pub(super) async fn find(target: &Target) -> Result<Account, Failure> {
    let (profiles, region) = configuration(target).await?;
    let profile = profiles.selected_profile();
    // Assuming a role needs some region, even when the lack of one is about to be reported.
    let for_roles = Region::new(region.clone().unwrap_or_else(|| "us-east-1".to_owned()));
    let credentials = credentials(target, &profiles, for_roles).await?;
    let region = region.ok_or_else(|| {
        Failure::new(FailureKind::Invalid, "no AWS region is set")
            .hint("export AWS_REGION, or set the target's `region` in config.toml")
            .detail(format!(
                "Mortise looked at:\n- the target's `region`\n- AWS_REGION and AWS_DEFAULT_REGION\n\
                 - profile `{profile}` in {}",
                file_names()
            ))
    })?;
    Ok(Account { credentials, region, profiles })
}

async fn credentials(
    target: &Target,
    profiles: &ProfileSet,
    region: Region,
) -> Result<Credentials, Failure> {
    let profile = profiles.selected_profile();
    let is_defined = profile == "default" || profiles.get_profile(profile).is_some();
    let config = ProviderConfig::without_region()
        .with_region(Some(region))
        .with_behavior_version(Some(BehaviorVersion::latest()));
    for &source in chain(target) {
        let name = source.name(profile);
        let outcome = tokio::time::timeout(SOURCE_LIMIT, source.ask(&config, profile))
            .await
            .unwrap_or_else(|_| Err(CredentialsError::provider_timed_out(SOURCE_LIMIT)));
        match (source, outcome) {
            (_, Ok(credentials)) => return Ok(credentials),
            (Source::Profile, Err(CredentialsError::CredentialsNotLoaded(_))) if !is_defined => {
                let message = format!("there is no AWS {name}");
                return Err(Failure::new(FailureKind::Denied, message).hint(format!(
                    "run `aws configure --profile {profile}`, or mend the target's `profile` or AWS_PROFILE"
                )));
            }
            (Source::Metadata, Err(_)) | (_, Err(CredentialsError::CredentialsNotLoaded(_))) => {}
            // Going on to the next source could act as another account.
            (_, Err(error)) => {
                let kind = match error {
                    CredentialsError::ProviderTimedOut(_) => FailureKind::Transient,
                    _ => FailureKind::Denied,
                };
                return Err(Failure::new(kind, format!("cannot get AWS credentials from {name}"))
                    .hint(source.remedy())
                    .detail(causes(&error)));
            }
        }
    }
    Err(none_found(target, profile))
}

/// A target that names a profile must never act as some other account that happens to be set.
fn chain(target: &Target) -> &'static [Source] {
    use Source::{Container, Environment, Metadata, Profile, WebIdentity};
    match target.profile {
        Some(_) => &[Profile],
        None => &[Environment, Profile, WebIdentity, Container, Metadata],
    }
}

fn none_found(target: &Target, profile: &str) -> Failure {
    let looked = chain(target).iter().map(|source| format!("\n- {}", source.name(profile)));
    Failure::new(FailureKind::Denied, "no AWS credentials were found")
        .hint(match target.profile {
            Some(_) => format!("run `aws configure --profile {profile}`, or mend `profile`"),
            None => "export AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE".to_owned(),
        })
        .detail(format!("Mortise looked at:{}", looked.collect::<String>()))
}

impl Source {
    fn name(self, profile: &str) -> String {
        match self {
            Self::Environment => "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".to_owned(),
            Self::Profile => format!("profile `{profile}` in {}", file_names()),
            Self::WebIdentity => "web identity (AWS_WEB_IDENTITY_TOKEN_FILE)".to_owned(),
            Self::Container => "the container's role (AWS_CONTAINER_CREDENTIALS_*)".to_owned(),
            Self::Metadata if metadata_is_off() => {
                "the instance metadata service (disabled)".into()
            }
            Self::Metadata => "the instance metadata service".to_owned(),
        }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Profile => "mend that profile; for an expired SSO session, run `aws sso login`",
            Self::WebIdentity => "check the token's file, and that AWS_ROLE_ARN trusts its issuer",
            _ => "mend that source, or unset its variables",
        }
    }

    fn is_set_up(self, profiles: &ProfileSet) -> bool {
        let is_set = |name| variable(name).is_some();
        match self {
            Self::Environment => is_set("AWS_ACCESS_KEY_ID"),
            Self::Profile => PROFILE_CREDENTIALS.iter().any(|key| profiles.get(key).is_some()),
            Self::WebIdentity => is_set("AWS_WEB_IDENTITY_TOKEN_FILE"),
            Self::Container => {
                is_set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
                    || is_set("AWS_CONTAINER_CREDENTIALS_FULL_URI")
            }
            Self::Metadata => !metadata_is_off(),
        }
    }

    /// Each provider is built only when its turn comes, since most set up an HTTPS client.
    async fn ask(
        self,
        config: &ProviderConfig,
        profile: &str,
    ) -> Result<Credentials, CredentialsError> {
        let provider: Box<dyn ProvideCredentials> = match self {
            Self::Environment => Box::new(EnvironmentVariableCredentialsProvider::new()),
            Self::Profile => {
                let builder = ProfileFileCredentialsProvider::builder().configure(config);
                Box::new(builder.profile_name(profile).build())
            }
            Self::WebIdentity => {
                Box::new(WebIdentityTokenCredentialsProvider::builder().configure(config).build())
            }
            Self::Container => {
                Box::new(EcsCredentialsProvider::builder().configure(config).build())
            }
            Self::Metadata if metadata_is_off() => {
                return Err(CredentialsError::not_loaded_no_source());
            }
            Self::Metadata => {
                let client = imds::Client::builder()
                    .configure(config)
                    .max_attempts(1)
                    .connect_timeout(METADATA_CONNECT_LIMIT)
                    .operation_timeout(METADATA_LIMIT)
                    .build();
                let builder = ImdsCredentialsProvider::builder().configure(config);
                Box::new(builder.imds_client(client).build())
            }
        };
        provider.provide_credentials().await
    }
}

fn metadata_is_off() -> bool {
    variable("AWS_EC2_METADATA_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

fn file_names() -> String {
    let credentials = variable("AWS_SHARED_CREDENTIALS_FILE");
    let config = variable("AWS_CONFIG_FILE");
    format!(
        "{} and {}",
        credentials.as_deref().unwrap_or("~/.aws/credentials"),
        config.as_deref().unwrap_or("~/.aws/config")
    )
}

fn causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(error.source(), |&error| error.source());
    chain.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}
