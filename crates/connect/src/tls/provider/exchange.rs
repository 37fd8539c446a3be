//! Agreeing on a secret with the server.

use p521::elliptic_curve::sec1::ToSec1Point;
use ring::agreement::{self, EphemeralPrivateKey, UnparsedPublicKey};
use ring::rand::SystemRandom;
use rustls::crypto::{ActiveKeyExchange, SecureRandom, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup, PeerMisbehaved};

use super::Random;

pub(super) static GROUPS: [&dyn SupportedKxGroup; 4] = [
    &Curve(NamedGroup::X25519, &agreement::X25519),
    &Curve(NamedGroup::secp256r1, &agreement::ECDH_P256),
    &Curve(NamedGroup::secp384r1, &agreement::ECDH_P384),
    &P521,
];

#[derive(Debug)]
struct Curve(NamedGroup, &'static agreement::Algorithm);

impl SupportedKxGroup for Curve {
    fn name(&self) -> NamedGroup {
        self.0
    }

    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let Self(group, curve) = *self;
        let secret = EphemeralPrivateKey::generate(curve, &SystemRandom::new());
        let secret = secret.map_err(|_| Error::FailedToGetRandomBytes)?;
        let share = secret.compute_public_key().map_err(|_| Error::FailedToGetRandomBytes)?.as_ref().to_vec();
        let agree = move |theirs: &[u8]| {
            let theirs = UnparsedPublicKey::new(curve, theirs);
            agreement::agree_ephemeral(secret, &theirs, |agreed| SharedSecret::from(agreed)).ok()
        };
        Ok(Box::new(Exchange { group, share, agree }))
    }
}

#[derive(Debug)]
struct P521;

impl SupportedKxGroup for P521 {
    fn name(&self) -> NamedGroup {
        NamedGroup::secp521r1
    }

    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        // 521 bits are 65 bytes and one bit.
        let mut scalar = p521::elliptic_curve::zeroize::Zeroizing::new([0; 66]);
        Random.fill(&mut *scalar)?;
        scalar[0] &= 1;
        let secret = p521::SecretKey::from_slice(&*scalar).map_err(|_| Error::FailedToGetRandomBytes)?;
        let share = secret.public_key().to_sec1_point(false).as_bytes().to_vec();
        let agree = move |theirs: &[u8]| {
            let theirs = p521::PublicKey::from_sec1_bytes(theirs).ok()?;
            let agreed = p521::ecdh::diffie_hellman(secret.to_nonzero_scalar(), theirs.as_affine());
            Some(SharedSecret::from(&agreed.raw_secret_bytes()[..]))
        };
        Ok(Box::new(Exchange { group: self.name(), share, agree }))
    }
}

/// An exchange that waits for the server's share.
struct Exchange<F> {
    group: NamedGroup,
    share: Vec<u8>,
    agree: F,
}

impl<F: FnOnce(&[u8]) -> Option<SharedSecret> + Send + Sync> ActiveKeyExchange for Exchange<F> {
    fn group(&self) -> NamedGroup {
        self.group
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn complete(self: Box<Self>, theirs: &[u8]) -> Result<SharedSecret, Error> {
        (self.agree)(theirs).ok_or(PeerMisbehaved::InvalidKeyShare.into())
    }
}
