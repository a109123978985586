//! Amazon Web Services, and clouds that speak its API.

mod endpoint;
mod identity;
mod signing;
mod sources;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use mortise_model::target::{CloudRequest, Identity, Target};
use mortise_model::{Failure, locked};

use self::sources::Account;
pub(super) use self::sources::source;
use super::{REREAD, RETRY, usable_for};

/// A target's `profile` and `region`, which are all that its credentials depend on.
type Selection = (Option<String>, Option<String>);

#[derive(Default)]
pub(super) struct Aws {
    searches: Mutex<HashMap<Selection, Arc<tokio::sync::Mutex<Option<Search>>>>>,
}

struct Search {
    outcome: Result<Arc<Account>, Failure>,
    good_until: SystemTime,
}

impl Aws {
    pub async fn sign(
        &self,
        target: &Target,
        service: &str,
        request: CloudRequest,
    ) -> Result<CloudRequest, Failure> {
        let account = self.account(target).await?;
        let endpoint = endpoint::resolve(target, &account, service)?;
        signing::sign(request, &endpoint, service, &account.credentials, SystemTime::now())
    }

    pub async fn identify(&self, target: &Target) -> Result<Identity, Failure> {
        let ec2 = endpoint::resolve(target, &*self.account(target).await?, "ec2")?;
        let caller = identity::ask(self.sign(target, "sts", identity::question()).await?).await?;
        let services = [("ec2".to_owned(), ec2.url.origin().ascii_serialization())].into();
        Ok(Identity { region: Some(ec2.region), services, ..caller })
    }

    async fn account(&self, target: &Target) -> Result<Arc<Account>, Failure> {
        let selection = (target.profile.clone(), target.region.clone());
        let slot = locked(&self.searches).entry(selection).or_default().clone();
        let mut last = slot.lock().await;
        if let Some(search) = last.as_ref().filter(|search| search.good_until > SystemTime::now()) {
            return search.outcome.clone();
        }
        let found = Box::pin(sources::find(target)).await;
        let now = SystemTime::now();
        let left = |account: &Account| {
            account.credentials.expiry().map(|at| at.duration_since(now).unwrap_or_default())
        };
        let (outcome, good_for) = match found {
            Ok(account) => {
                let good_for = left(&account).map_or(REREAD, usable_for);
                (Ok(Arc::new(account)), good_for)
            }
            // A renewal that fails early does no harm while the old credentials last.
            Err(failure) => {
                let old = last.as_ref().and_then(|search| search.outcome.clone().ok());
                (old.filter(|old| left(old) > Some(RETRY)).ok_or(failure), RETRY)
            }
        };
        last.insert(Search { outcome, good_until: now + good_for }).outcome.clone()
    }
}
