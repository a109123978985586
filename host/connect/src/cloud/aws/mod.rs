//! Amazon Web Services, and clouds that speak its API.

mod endpoint;
mod signing;
mod sources;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use mortise_model::Failure;
use mortise_model::target::{CloudRequest, Target};

use self::sources::Account;
use crate::lock;

/// Credentials with no expiry are read again this often, so that a server sees a rotated key.
const REREAD: Duration = Duration::from_secs(300);
/// Credentials are renewed this long before they expire, or half way there if that is later.
const MARGIN: Duration = Duration::from_secs(300);
/// Calls that were waiting for a search that failed do not each search again.
const RETRY: Duration = Duration::from_secs(1);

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

    async fn account(&self, target: &Target) -> Result<Arc<Account>, Failure> {
        let selection = (target.profile.clone(), target.region.clone());
        let slot = lock(&self.searches).entry(selection).or_default().clone();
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
                let good_for = left(&account).map_or(REREAD, |left| left - MARGIN.min(left / 2));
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
