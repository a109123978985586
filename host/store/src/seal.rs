//! Encryption at rest.
//!
//! A sealed value is a random nonce and then XChaCha20-Poly1305's output. Its place in the store
//! is the associated data, so a value that is moved to another row no longer opens.

use aws_lc_rs::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use hmac::{Hmac, KeyInit, Mac};
use mortise_model::Digest;
use sha2::Sha256;

use crate::frame;
use crate::key::Key;

const NONCE: usize = 24;

/// Where a sealed value belongs.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    /// An empty value that shows whether a key is the store's own.
    KeyCheck,
    Journal {
        deployment: &'a str,
        position: i64,
    },
    Record {
        collection: &'a str,
        key: &'a str,
    },
    /// With the name that it is filed under.
    Blob(&'a [u8]),
}

impl Place<'_> {
    fn bytes(self) -> Vec<u8> {
        match self {
            Self::KeyCheck => frame::join(&["key"]),
            Self::Journal { deployment, position } => {
                frame::join(&["journal", deployment, &position.to_string()])
            }
            Self::Record { collection, key } => frame::join(&["record", collection, key]),
            Self::Blob(name) => frame::join(&[b"blob".as_slice(), name]),
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::KeyCheck => "the key check".to_owned(),
            Self::Journal { deployment, .. } => format!("the journal of `{deployment}`"),
            Self::Record { collection, .. } => format!("a record in `{collection}`"),
            Self::Blob(_) => "a stored file".to_owned(),
        }
    }
}

pub(crate) struct Sealer {
    sealing: [u8; 32],
    naming: [u8; 32],
}

impl Sealer {
    pub fn new(key: &Key) -> Self {
        Self { sealing: mac(key.bytes(), b"sealing"), naming: mac(key.bytes(), b"naming") }
    }

    pub fn seal(&self, place: Place, plain: &[u8]) -> Vec<u8> {
        let nonce: [u8; NONCE] = rand::random();
        let (cipher, short_nonce) = self.cipher(&nonce);
        let mut sealed = Vec::with_capacity(NONCE + plain.len() + CHACHA20_POLY1305.tag_len());
        sealed.extend_from_slice(&nonce);
        sealed.extend_from_slice(plain);
        let tag = cipher
            .seal_in_place_separate_tag(short_nonce, Aad::from(place.bytes()), &mut sealed[NONCE..])
            .expect("no value comes near the cipher's limit of 256 GiB");
        sealed.extend_from_slice(tag.as_ref());
        sealed
    }

    /// None if the value was changed, moved, or sealed with another key.
    pub fn open(&self, place: Place, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, rest) = sealed.split_first_chunk()?;
        let (cipher, short_nonce) = self.cipher(nonce);
        let mut plain = rest.to_vec();
        let length =
            cipher.open_in_place(short_nonce, Aad::from(place.bytes()), &mut plain).ok()?.len();
        plain.truncate(length);
        Some(plain)
    }

    pub fn key_check(&self) -> Vec<u8> {
        self.seal(Place::KeyCheck, &[])
    }

    pub fn fits(&self, key_check: &[u8]) -> bool {
        self.open(Place::KeyCheck, key_check).is_some()
    }

    /// What a blob is filed under. Its plain digest would let a reader of the database confirm a
    /// guess at its content.
    pub fn blob_name(&self, digest: &Digest) -> [u8; 32] {
        mac(&self.naming, digest.as_str().as_bytes())
    }

    /// XChaCha's nonce extension, in front of the cipher that TLS already links. That one is
    /// assembly, so a plugin of 5 MB takes milliseconds in a build with no optimisation too.
    fn cipher(&self, nonce: &[u8; NONCE]) -> (LessSafeKey, Nonce) {
        let mut head = [0; 16];
        head.copy_from_slice(&nonce[..16]);
        let mut tail = [0; 12];
        tail[4..].copy_from_slice(&nonce[16..]);
        let subkey = chacha20::hchacha::<chacha20::R20>(&self.sealing.into(), &head.into());
        let key = UnboundKey::new(&CHACHA20_POLY1305, &subkey).expect("a subkey has 32 bytes");
        (LessSafeKey::new(key), Nonce::assume_unique_for_key(tail))
    }
}

fn mac(key: &[u8], message: &[u8]) -> [u8; 32] {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(message).finalize().into_bytes().into()
}

#[cfg(test)]
mod tests {
    use chacha20poly1305::XChaCha20Poly1305;
    use chacha20poly1305::aead::{Aead, Payload};

    use super::*;

    const PLACE: Place = Place::Record { collection: "ab", key: "c" };

    #[test]
    fn another_implementation_of_xchacha20_poly1305_opens_what_is_sealed() {
        let sealer = Sealer::new(&Key::random());
        let sealed = sealer.seal(PLACE, b"hunter2");
        let (nonce, msg) = sealed.split_first_chunk::<NONCE>().unwrap();
        let opened = XChaCha20Poly1305::new(&sealer.sealing.into())
            .decrypt(&(*nonce).into(), Payload { msg, aad: &PLACE.bytes() });
        assert_eq!(opened.unwrap(), b"hunter2");
    }

    #[test]
    fn a_value_opens_only_whole_in_its_place_and_with_its_key() {
        let sealer = Sealer::new(&Key::random());
        let sealed = sealer.seal(PLACE, b"hunter2");
        assert_eq!(sealer.open(PLACE, &sealed).unwrap(), b"hunter2");
        assert_eq!(sealer.open(Place::Record { collection: "a", key: "bc" }, &sealed), None);
        assert_eq!(Sealer::new(&Key::random()).open(PLACE, &sealed), None);
        for length in 0..sealed.len() {
            assert_eq!(sealer.open(PLACE, &sealed[..length]), None);
        }
    }
}
