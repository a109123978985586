//! Issuing, recognising and revoking tokens. The store holds only their hashes.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::SignedDuration;
use mortise_model::Digest;
use mortise_model::store::Store;
use mortise_service::{Error, ErrorKind, Result, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::audit::Audit;
use super::scope::{NamePattern, Role, Token};
use crate::name::Name;
use crate::paging::{Page, Paging};
use crate::problem::{Code, Problem};
use crate::records::Records;

/// Lets a secret scanner know a leaked token.
pub const PREFIX: &str = "mortise_";
const DAY: u32 = 86_400;
const USUAL_LIFE: u32 = 90 * DAY;
const LONGEST_LIFE: u32 = 3_650 * DAY;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    /// The audit knows a token by its name, so no name is used twice.
    pub name: Name,
    pub role: Role,
    /// The only targets that it may use or see.
    #[schemars(length(min = 1))]
    pub targets: Option<Vec<String>>,
    /// The only names of deployments and blueprints that it may use or see.
    #[schemars(length(min = 1))]
    pub deployments: Option<Vec<NamePattern>>,
    /// In seconds. By default, 90 days.
    #[schemars(range(min = 1, max = LONGEST_LIFE))]
    pub expires_in: Option<u32>,
}

/// A new token, with its secret.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct IssuedToken {
    #[serde(flatten)]
    pub token: Token,
    /// What to send as `Authorization: Bearer`. It cannot be shown again.
    pub secret: String,
}

/// Looking after tokens, in a store or through a server.
#[async_trait]
pub trait TokenAdmin: Send + Sync {
    async fn create_token(&self, request: TokenRequest) -> Result<IssuedToken>;

    /// Revoked and expired ones included.
    async fn tokens(&self) -> Result<Vec<Token>>;

    async fn revoke_token(&self, name: &Name) -> Result<Token>;
}

#[derive(Serialize, Deserialize)]
struct Kept {
    token: Token,
    /// A secret has 256 random bits, so a slow hash would add nothing.
    hash: Digest,
}

pub struct Tokens(Records<Kept>);

impl Tokens {
    pub fn new(store: &Arc<dyn Store>) -> Self {
        Self(Records::new(store, "tokens"))
    }

    pub async fn issue(&self, who: &str, request: TokenRequest) -> Result<IssuedToken> {
        let TokenRequest { name, role, targets, deployments, expires_in } = request;
        if role == Role::Administrator && (targets.is_some() || deployments.is_some()) {
            let why = "an administrator cannot be limited, since one can issue any other token";
            return Err(Error::new(ErrorKind::Invalid, why).help("use the role `deployer`"));
        }
        let life = expires_in.unwrap_or(USUAL_LIFE);
        if !(1..=LONGEST_LIFE).contains(&life) {
            return Err(Error::new(ErrorKind::Invalid, "a token lasts from 1 second to 3650 days"));
        }
        let secret = format!("{PREFIX}{name}_{}", hex::encode(rand::random::<[u8; 32]>()));
        let created = Time::now();
        let token = Token {
            name,
            role,
            targets,
            deployments,
            created,
            created_by: who.to_owned(),
            expires: Time(created.0 + SignedDuration::from_secs(life.into())),
            revoked: None,
        };
        let kept = Kept { token, hash: Digest::of(secret.as_bytes()) };
        if !self.0.put_new(kept.token.name.as_str(), &kept).await? {
            let message = format!("a token has already been named `{}`", kept.token.name);
            return Err(Error::new(ErrorKind::Conflict, message)
                .help("choose another name: the audit knows tokens by name, so none is reused"));
        }
        Ok(IssuedToken { token: kept.token, secret })
    }

    /// Reads the store each time, so that a revocation by any process holds at once.
    pub async fn recognise(&self, secret: &str) -> Result<Token, Problem> {
        let refuse = |why: String| {
            Err(Problem::new(Code::Unauthenticated, why)
                .help("an administrator can issue one with `mortise token create`"))
        };
        let name = secret.strip_prefix(PREFIX).and_then(|rest| rest.rsplit_once('_'));
        let kept = match name {
            Some((name, _)) => self.0.get(name).await?,
            None => None,
        };
        let Some(Kept { token, .. }) = kept.filter(|it| it.hash == Digest::of(secret.as_bytes()))
        else {
            return refuse("this server does not know that token".to_owned());
        };
        if let Some(revoked) = token.revoked {
            return refuse(format!("the token `{}` was revoked at {revoked}", token.name));
        }
        if token.expires <= Time::now() {
            return refuse(format!("the token `{}` expired at {}", token.name, token.expires));
        }
        Ok(token)
    }

    /// Whether a token that was recognised earlier is still good.
    pub async fn holds(&self, token: &Token) -> Result<bool> {
        let kept = self.0.get(token.name.as_str()).await?;
        Ok(kept.is_some_and(|it| it.token.revoked.is_none() && it.token.expires > Time::now()))
    }

    pub async fn get(&self, name: &Name) -> Result<Token> {
        Ok(self.kept(name).await?.token)
    }

    pub async fn revoke(&self, name: &Name) -> Result<Token> {
        let mut kept = self.kept(name).await?;
        kept.token.revoked.get_or_insert_with(Time::now);
        self.0.put(name.as_str(), &kept).await?;
        Ok(kept.token)
    }

    pub async fn page(&self, paging: &Paging) -> Result<Page<Token>> {
        Ok(self.0.page("", paging, |_| true).await?.map(|kept| kept.token))
    }

    async fn kept(&self, name: &Name) -> Result<Kept> {
        self.0.get(name.as_str()).await?.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("there is no token `{name}`"))
                .help("`mortise token list` names them")
        })
    }
}

/// The tokens in a store, for someone who can open the store and so needs no token.
pub struct StoredTokens {
    tokens: Tokens,
    audit: Audit,
    who: String,
}

impl StoredTokens {
    pub fn new(store: &Arc<dyn Store>, who: impl Into<String>) -> Self {
        Self { tokens: Tokens::new(store), audit: Audit::new(store), who: who.into() }
    }

    /// Issues the first administrator's token, unless there has ever been one.
    pub async fn first(&self) -> Result<Option<IssuedToken>> {
        let tokens = self.tokens().await?;
        if tokens.iter().any(|token| token.role == Role::Administrator) {
            return Ok(None);
        }
        let name = std::iter::once("admin".to_owned())
            .chain((2..).map(|number| format!("admin-{number}")))
            .filter_map(|name| name.parse().ok())
            .find(|name| tokens.iter().all(|token| token.name != *name))
            .expect("there are more numbers than tokens");
        let role = Role::Administrator;
        let request =
            TokenRequest { name, role, targets: None, deployments: None, expires_in: None };
        match self.create_token(request).await {
            // Another server that started with this one has shown it.
            Err(error) if error.kind == ErrorKind::Conflict => Ok(None),
            issued => issued.map(Some),
        }
    }

    async fn audited<T>(
        &self,
        action: &str,
        name: &Name,
        change: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.audit.around(&self.who, None, action, format!("/v1/tokens/{name}"), change).await
    }
}

#[async_trait]
impl TokenAdmin for StoredTokens {
    async fn create_token(&self, request: TokenRequest) -> Result<IssuedToken> {
        let name = request.name.clone();
        self.audited("createToken", &name, self.tokens.issue(&self.who, request)).await
    }

    async fn tokens(&self) -> Result<Vec<Token>> {
        Ok(self.tokens.0.all("").await?.into_iter().map(|(_, kept)| kept.token).collect())
    }

    async fn revoke_token(&self, name: &Name) -> Result<Token> {
        self.audited("revokeToken", name, self.tokens.revoke(name)).await
    }
}
