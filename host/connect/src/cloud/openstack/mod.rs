//! OpenStack: one Keystone token for each login, shared by all calls and kept fresh.

mod catalogue;
mod document;
mod files;
mod keystone;
mod login;
mod options;
mod signing;
mod sources;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use http::HeaderMap;
use mortise_model::target::{CloudRequest, CredentialSource, Identity, Target};
use mortise_model::{Failure, FailureKind, locked};

use self::keystone::Session;
use self::login::Login;
use super::{REREAD, RETRY, usable_for};

/// How long a refused secret is not offered again. Keystone may lock an account that keeps trying.
const AFTER_REFUSAL: Duration = Duration::from_secs(60);

/// A target's `profile`, `region` and `endpoint`, which are all that its login depends on.
type Selection = [Option<String>; 3];

#[derive(Default)]
pub(super) struct OpenStack {
    attempts: Mutex<HashMap<Selection, Arc<tokio::sync::Mutex<Option<Attempt>>>>>,
}

struct Attempt {
    login: Login,
    outcome: Result<Arc<Session>, Failure>,
    /// Until then the outcome stands, unless the settings change.
    good_until: SystemTime,
    /// When the settings were last read.
    read: SystemTime,
}

impl OpenStack {
    pub async fn sign(
        &self,
        target: &Target,
        service: &str,
        request: CloudRequest,
    ) -> Result<CloudRequest, Failure> {
        signing::sign(request, &*self.session(target).await?, service)
    }

    /// Of many calls that fail with one token, only the first makes Mortise log in again.
    pub async fn forget(&self, target: &Target, sent: &HeaderMap) {
        let was_sent = |session: &Arc<Session>| sent.get(signing::TOKEN) == Some(&session.token);
        self.slot(target).lock().await.take_if(|last| last.outcome.as_ref().is_ok_and(was_sent));
    }

    pub fn source(target: &Target) -> Result<CredentialSource, Failure> {
        let Login { options, url, who, project, secret, .. } = Login::of(sources::find(target)?)?;
        let details = [
            ("keystone", Some(&*url)),
            ("login", Some(&*who)),
            ("secret_from", Some(options.place(secret))),
            ("project", project.as_deref()),
            ("region", options.get("region_name")?),
            ("interface", options.get("interface")?.or(Some("public"))),
            ("cacert", options.get("cacert")?),
        ];
        Ok(CredentialSource::new(vec![options.source.clone()], details))
    }

    /// Always logs in, since a token can outlive the password that it was issued for.
    pub async fn identify(&self, target: &Target) -> Result<Identity, Failure> {
        self.slot(target).lock().await.take();
        let session = self.session(target).await?;
        let Session { login, user, project, roles, catalogue, .. } = &*session;
        let find = |service| catalogue.endpoint(&login.options, service, &project.id);
        // Every cloud has this service, so a wrong region or interface shows here.
        let region = find("compute")?.region;
        let services = catalogue.services().into_iter();
        Ok(Identity {
            user: user.name.clone(),
            user_id: user.id.clone(),
            account: project.id.clone(),
            project: Some(project.name.clone()),
            roles: roles.iter().map(|role| role.name.clone()).collect(),
            region,
            services: services.filter_map(|it| Some((it.into(), find(it).ok()?.url))).collect(),
        })
    }

    fn slot(&self, target: &Target) -> Arc<tokio::sync::Mutex<Option<Attempt>>> {
        let selection = [&target.profile, &target.region, &target.endpoint].map(Clone::clone);
        locked(&self.attempts).entry(selection).or_default().clone()
    }

    async fn session(&self, target: &Target) -> Result<Arc<Session>, Failure> {
        let slot = self.slot(target);
        let mut last = slot.lock().await;
        let now = SystemTime::now();
        let standing = last.as_ref().filter(|last| now < last.good_until);
        if let Some(last) = standing.filter(|last| last.outcome.is_ok() && now < last.read + REREAD)
        {
            return last.outcome.clone();
        }
        let login = Login::of(sources::find(target)?)?;
        last.take_if(|last| last.login != login);
        if let Some(last) = last.as_mut().filter(|last| now < last.good_until) {
            last.read = now;
            return last.outcome.clone();
        }
        let (outcome, good_until) = match keystone::log_in(&login).await {
            Ok(session) => {
                let good_until = session.issued + usable_for(session.lifetime);
                (Ok(Arc::new(session)), good_until)
            }
            Err(failure) => {
                let pause = if failure.kind == FailureKind::Denied { AFTER_REFUSAL } else { RETRY };
                let again = SystemTime::now() + pause;
                // A renewal that fails early does no harm while the old token lasts.
                let old = last.take().and_then(|last| last.outcome.ok());
                (old.filter(|old| again < old.issued + old.lifetime).ok_or(failure), again)
            }
        };
        last.insert(Attempt { login, outcome, good_until, read: now }).outcome.clone()
    }
}
