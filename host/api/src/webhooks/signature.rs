//! The symmetric signature of Standard Webhooks.

use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

#[derive(Serialize, Deserialize)]
pub struct SigningKey([u8; 32]);

impl SigningKey {
    pub fn random() -> Self {
        Self(rand::random())
    }

    /// In the form that receivers' libraries take.
    pub fn reveal(&self) -> String {
        format!("whsec_{}", BASE64_STANDARD.encode(self.0))
    }

    /// The value of `webhook-signature`.
    pub fn sign(&self, id: &str, timestamp: i64, body: &str) -> String {
        let mac = mac(&self.0, id, &timestamp.to_string(), body.as_bytes());
        format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
    }
}

fn mac(key: &[u8], id: &str, timestamp: &str, body: &[u8]) -> Hmac<Sha256> {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes any key");
    mac.chain_update(format!("{id}.{timestamp}.")).chain_update(body)
}

/// Whether one of `signatures` was made with the secret, which is `whsec_` and base64, or else
/// the key itself. It compares in constant time.
pub fn is_genuine(secret: &str, id: &str, timestamp: &str, body: &[u8], signatures: &str) -> bool {
    let decoded = secret.strip_prefix("whsec_").and_then(|it| BASE64_STANDARD.decode(it).ok());
    let mac = mac(decoded.as_deref().unwrap_or(secret.as_bytes()), id, timestamp, body);
    let offered =
        signatures.split(' ').filter_map(|it| BASE64_STANDARD.decode(it.strip_prefix("v1,")?).ok());
    offered.into_iter().any(|signature| mac.clone().verify_slice(&signature).is_ok())
}
