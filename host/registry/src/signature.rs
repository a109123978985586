//! SSH signatures, as `ssh-keygen -Y sign -n mortise-plugin` makes them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use mortise_model::Failure;
use russh::keys::ssh_key::{Algorithm, HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};
use serde::Deserialize;

use crate::invalid;

/// Keeps a signature that a key made for any other purpose from passing as a plugin's.
const NAMESPACE: &str = "mortise-plugin";
const SIGN_YOURSELF: &str = "`ssh-keygen -Y sign -n mortise-plugin -f KEY FILE`";

pub struct SigningKey(PrivateKey);

impl SigningKey {
    /// Calls `passphrase` only if the key has one.
    pub fn open(path: &Path, passphrase: impl FnOnce() -> Option<String>) -> Result<Self, Failure> {
        let unusable = |why: String| {
            invalid(format!("cannot sign with {}: {why}", path.display())).hint(format!(
                "name an OpenSSH private key; or sign with {SIGN_YOURSELF}, which can use an agent, and leave out `--sign`"
            ))
        };
        let text = fs::read(path).map_err(|error| unusable(error.to_string()))?;
        let key = PrivateKey::from_openssh(text)
            .map_err(|_| unusable("it is not an OpenSSH private key".into()))?;
        if !key.is_encrypted() {
            return Ok(Self(key));
        }
        let passphrase = passphrase().ok_or_else(|| unusable("it needs a passphrase".into()))?;
        key.decrypt(passphrase).map(Self).map_err(|_| unusable("the passphrase is wrong".into()))
    }

    pub fn sign(&self, component: &[u8]) -> Result<String, Failure> {
        let signature = self.0.sign(NAMESPACE, HashAlg::Sha512, component);
        signature.and_then(|signature| signature.to_pem(LineEnding::LF)).map_err(|error| {
            invalid(format!("cannot sign with this key: {error}"))
                .hint(format!("sign with {SIGN_YOURSELF}, and leave out `--sign`"))
        })
    }
}

/// A line of a `.pub` file.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct TrustedKey(PublicKey);

impl TryFrom<String> for TrustedKey {
    type Error = &'static str;

    fn try_from(line: String) -> Result<Self, Self::Error> {
        PublicKey::from_openssh(line.trim())
            .map(Self)
            .map_err(|_| "this is not an SSH public key, expected the whole line of a `.pub` file")
    }
}

/// Whose plugins may be installed, by the names that the operator knows them by.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct TrustedKeys(BTreeMap<String, TrustedKey>);

impl TrustedKeys {
    /// The name of the trusted key that signed it. With no keys a signature is optional and names
    /// nobody, but one that is there must still fit.
    pub fn admit(&self, content: &[u8], signature: Option<&str>) -> Result<Option<&str>, Failure> {
        let signer = signature.map(|signature| verify(content, signature)).transpose()?;
        if self.0.is_empty() {
            return Ok(None);
        }
        let signer = signer.ok_or_else(|| {
            invalid("the plugin is not signed, and only signed plugins may be installed here").hint(
                format!("have it published with `--sign KEY`, or signed with {SIGN_YOURSELF}"),
            )
        })?;
        match self.0.iter().find(|(_, trusted)| trusted.0.key_data() == signer.key_data()) {
            Some((name, _)) => Ok(Some(name)),
            None => Err(invalid(format!(
                "the plugin is signed by the key {}, which is not trusted",
                signer.fingerprint(HashAlg::Sha256)
            ))
            .hint("if you trust its holder, add it under `[plugins.trusted_keys]` in config.toml")),
        }
    }
}

/// The fingerprint of the key that signed `content`, trusted or not.
pub fn signed_by(content: &[u8], signature: &str) -> Result<String, Failure> {
    verify(content, signature).map(|key| key.fingerprint(HashAlg::Sha256).to_string())
}

fn verify(content: &[u8], signature: &str) -> Result<PublicKey, Failure> {
    let wrong = |why: String| {
        invalid(format!("the plugin's signature {why}"))
            .hint(format!("fetch it again; if it is your own, sign it again with {SIGN_YOURSELF}"))
    };
    let signature = SshSig::from_pem(signature.trim())
        .map_err(|error| wrong(format!("is not an SSH signature ({error})")))?;
    if signature.namespace() != NAMESPACE {
        return Err(wrong(format!("was made for `{}`, not `{NAMESPACE}`", signature.namespace())));
    }
    if matches!(signature.algorithm(), Algorithm::Rsa { hash: None } | Algorithm::Dsa) {
        return Err(wrong("uses SHA-1, which can be forged".into()));
    }
    let key = PublicKey::from(signature.public_key().clone());
    key.verify(NAMESPACE, content, &signature)
        .map_err(|_| wrong("does not match it: one has changed since it was signed".into()))?;
    Ok(key)
}
