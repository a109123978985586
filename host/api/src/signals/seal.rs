//! The token that ends a URL: an object's ID, and a signature of it.

use hmac::{Hmac, KeyInit, Mac};
use mortise_model::ObjectId;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

#[derive(Serialize, Deserialize)]
pub struct Seal([u8; 32]);

impl Seal {
    pub fn random() -> Self {
        Self(rand::random())
    }

    /// Hex digits and one `-`, which no shell, YAML parser or URL library alters.
    pub fn token(&self, owner: &ObjectId) -> String {
        format!("{owner}-{}", hex::encode(self.mac(owner.as_str()).finalize().into_bytes()))
    }

    /// None if this seal did not make the token. It compares in constant time.
    pub fn owner_of(&self, token: &str) -> Option<ObjectId> {
        let (owner, signature) = token.rsplit_once('-')?;
        self.mac(owner).verify_slice(&hex::decode(signature).ok()?).ok()?;
        Some(ObjectId::new(owner))
    }

    fn mac(&self, owner: &str) -> Hmac<Sha256> {
        Hmac::new_from_slice(&self.0).map(|mac: Hmac<_>| mac.chain_update(owner)).expect("any key")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_good_only_whole_for_its_owner_and_under_its_seal() {
        let (seal, owner) = (Seal::random(), ObjectId::new("a1"));
        let token = seal.token(&owner);
        assert_eq!(seal.owner_of(&token), Some(owner));
        assert_eq!(Seal::random().owner_of(&token), None);
        for forged in [&token.replacen("a1", "a2", 1), &token[..token.len() - 2], "a1-", "a1", ""] {
            assert_eq!(seal.owner_of(forged), None, "{forged}");
        }
    }
}
