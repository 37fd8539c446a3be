//! The client's private key, with which it proves that its certificate is its own.

use std::fmt;
use std::sync::Arc;

use p256::ecdsa::signature::Signer as _;
use ring::rand::SystemRandom;
use ring::signature::{self, Ed25519KeyPair, KeyPair, RsaEncoding, RsaKeyPair};
use rustls::crypto::KeyProvider;
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer, alg_id};
use rustls::sign::{Signer, SigningKey, public_key_to_spki};
use rustls::{Error, SignatureAlgorithm, SignatureScheme};
use x509_cert::der::{AnyRef, Decode};

#[derive(Debug)]
pub(super) struct KeyLoader;

impl KeyProvider for KeyLoader {
    fn load_private_key(&self, key: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, Error> {
        let der = key.secret_der();
        let key = match &key {
            PrivateKeyDer::Pkcs1(_) => RsaKeyPair::from_der(der).ok().map(Key::rsa),
            PrivateKeyDer::Sec1(_) => Key::ecdsa(der),
            _ => (RsaKeyPair::from_pkcs8(der).ok().map(Key::rsa))
                .or_else(|| Ed25519KeyPair::from_pkcs8_maybe_unchecked(der).ok().map(Key::ed25519))
                .or_else(|| Key::ecdsa(field(der, 2)?)),
        };
        Ok(Arc::new(key.ok_or_else(|| Error::General("the key is of an unknown kind".to_owned()))?))
    }
}

/// The content of one field of an ASN.1 sequence. The third of PKCS #8 is the key, and the second of SEC 1 its scalar.
fn field(sequence: &[u8], index: usize) -> Option<&[u8]> {
    Some(Vec::<AnyRef<'_>>::from_der(sequence).ok()?.get(index)?.value())
}

#[derive(Debug)]
struct Key {
    algorithm: SignatureAlgorithm,
    public: SubjectPublicKeyInfoDer<'static>,
    /// The best comes first.
    schemes: Vec<Scheme>,
}

impl Key {
    fn rsa(pair: RsaKeyPair) -> Self {
        let paddings: [(_, &'static dyn RsaEncoding); 6] = [
            (SignatureScheme::RSA_PSS_SHA512, &signature::RSA_PSS_SHA512),
            (SignatureScheme::RSA_PSS_SHA384, &signature::RSA_PSS_SHA384),
            (SignatureScheme::RSA_PSS_SHA256, &signature::RSA_PSS_SHA256),
            (SignatureScheme::RSA_PKCS1_SHA512, &signature::RSA_PKCS1_SHA512),
            (SignatureScheme::RSA_PKCS1_SHA384, &signature::RSA_PKCS1_SHA384),
            (SignatureScheme::RSA_PKCS1_SHA256, &signature::RSA_PKCS1_SHA256),
        ];
        let public = public_key_to_spki(&alg_id::RSA_ENCRYPTION, pair.public_key());
        let pair = Arc::new(pair);
        let schemes = paddings.map(|(name, padding)| {
            let pair = Arc::clone(&pair);
            Scheme::new(name, move |message| {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(padding, &SystemRandom::new(), message, &mut signature).ok()?;
                Some(signature)
            })
        });
        Self { algorithm: SignatureAlgorithm::RSA, public, schemes: schemes.into() }
    }

    fn ed25519(pair: Ed25519KeyPair) -> Self {
        let public = public_key_to_spki(&alg_id::ED25519, pair.public_key());
        let scheme = Scheme::new(SignatureScheme::ED25519, move |message| Some(pair.sign(message).as_ref().to_vec()));
        Self { algorithm: SignatureAlgorithm::ED25519, public, schemes: vec![scheme] }
    }

    /// The scalar's length tells the curve. The key of another curve then fails to match its certificate.
    fn ecdsa(sec1: &[u8]) -> Option<Self> {
        let scalar = field(sec1, 1)?;
        macro_rules! on_curve {
            ($library:ident, $curve:ident, $scheme:ident) => {{
                let key = $library::ecdsa::SigningKey::from_slice(scalar).ok()?;
                let public = public_key_to_spki(&alg_id::$curve, key.verifying_key().to_sec1_point(false));
                let sign = move |message: &[u8]| {
                    let signature: $library::ecdsa::Signature = key.try_sign(message).ok()?;
                    Some(signature.to_der().as_bytes().to_vec())
                };
                (public, Scheme::new(SignatureScheme::$scheme, sign))
            }};
        }
        let (public, scheme) = match scalar.len() {
            ..=32 => on_curve!(p256, ECDSA_P256, ECDSA_NISTP256_SHA256),
            33..=48 => on_curve!(p384, ECDSA_P384, ECDSA_NISTP384_SHA384),
            _ => on_curve!(p521, ECDSA_P521, ECDSA_NISTP521_SHA512),
        };
        Some(Self { algorithm: SignatureAlgorithm::ECDSA, public, schemes: vec![scheme] })
    }
}

impl SigningKey for Key {
    fn algorithm(&self) -> SignatureAlgorithm {
        self.algorithm
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        Some(self.public.clone())
    }

    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        Some(Box::new(self.schemes.iter().find(|scheme| offered.contains(&scheme.name))?.clone()))
    }
}

type Sign = dyn Fn(&[u8]) -> Option<Vec<u8>> + Send + Sync;

/// One way in which a key can sign.
#[derive(Clone)]
struct Scheme {
    name: SignatureScheme,
    sign: Arc<Sign>,
}

impl Scheme {
    fn new(name: SignatureScheme, sign: impl Fn(&[u8]) -> Option<Vec<u8>> + Send + Sync + 'static) -> Self {
        Self { name, sign: Arc::new(sign) }
    }
}

impl Signer for Scheme {
    fn scheme(&self) -> SignatureScheme {
        self.name
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        (self.sign)(message).ok_or_else(|| Error::General("the client's key cannot sign".to_owned()))
    }
}

impl fmt::Debug for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}
