//! The signatures that certificates, revocation lists and handshakes may have.

use p256::ecdsa::signature::hazmat::PrehashVerifier;
use ring::digest;
use rustls::SignatureScheme as Scheme;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id};
use webpki::ring::{
    ECDSA_P256_SHA256, ECDSA_P256_SHA384, ECDSA_P384_SHA256, ECDSA_P384_SHA384, ED25519, RSA_PKCS1_2048_8192_SHA256,
    RSA_PKCS1_2048_8192_SHA256_ABSENT_PARAMS, RSA_PKCS1_2048_8192_SHA384, RSA_PKCS1_2048_8192_SHA384_ABSENT_PARAMS,
    RSA_PKCS1_2048_8192_SHA512, RSA_PKCS1_2048_8192_SHA512_ABSENT_PARAMS, RSA_PSS_2048_8192_SHA256_LEGACY_KEY,
    RSA_PSS_2048_8192_SHA384_LEGACY_KEY, RSA_PSS_2048_8192_SHA512_LEGACY_KEY,
};

pub(in crate::tls) static ALGORITHMS: WebPkiSupportedAlgorithms = WebPkiSupportedAlgorithms {
    all: &[
        ECDSA_P256_SHA256,
        ECDSA_P256_SHA384,
        &P256_SHA512,
        ECDSA_P384_SHA256,
        ECDSA_P384_SHA384,
        &P384_SHA512,
        &P521_SHA256,
        &P521_SHA384,
        &P521_SHA512,
        ED25519,
        RSA_PKCS1_2048_8192_SHA256,
        RSA_PKCS1_2048_8192_SHA384,
        RSA_PKCS1_2048_8192_SHA512,
        RSA_PKCS1_2048_8192_SHA256_ABSENT_PARAMS,
        RSA_PKCS1_2048_8192_SHA384_ABSENT_PARAMS,
        RSA_PKCS1_2048_8192_SHA512_ABSENT_PARAMS,
        RSA_PSS_2048_8192_SHA256_LEGACY_KEY,
        RSA_PSS_2048_8192_SHA384_LEGACY_KEY,
        RSA_PSS_2048_8192_SHA512_LEGACY_KEY,
    ],
    // TLS 1.3 takes only the first algorithm of a scheme. In TLS 1.2 a scheme names the digest, and any curve will do.
    mapping: &[
        (Scheme::ECDSA_NISTP256_SHA256, &[ECDSA_P256_SHA256, ECDSA_P384_SHA256, &P521_SHA256]),
        (Scheme::ECDSA_NISTP384_SHA384, &[ECDSA_P384_SHA384, ECDSA_P256_SHA384, &P521_SHA384]),
        (Scheme::ECDSA_NISTP521_SHA512, &[&P521_SHA512, &P256_SHA512, &P384_SHA512]),
        (Scheme::ED25519, &[ED25519]),
        (Scheme::RSA_PSS_SHA256, &[RSA_PSS_2048_8192_SHA256_LEGACY_KEY]),
        (Scheme::RSA_PSS_SHA384, &[RSA_PSS_2048_8192_SHA384_LEGACY_KEY]),
        (Scheme::RSA_PSS_SHA512, &[RSA_PSS_2048_8192_SHA512_LEGACY_KEY]),
        (Scheme::RSA_PKCS1_SHA256, &[RSA_PKCS1_2048_8192_SHA256]),
        (Scheme::RSA_PKCS1_SHA384, &[RSA_PKCS1_2048_8192_SHA384]),
        (Scheme::RSA_PKCS1_SHA512, &[RSA_PKCS1_2048_8192_SHA512]),
    ],
};

/// ECDSA with a curve and a digest that *ring* does not have together.
#[derive(Debug)]
struct Ecdsa {
    curve: AlgorithmIdentifier,
    name: AlgorithmIdentifier,
    digest: &'static digest::Algorithm,
    verify: VerifyDigest,
}

type VerifyDigest = fn(key: &[u8], digest: &[u8], signature: &[u8]) -> Result<(), p256::ecdsa::Error>;

macro_rules! ecdsa {
    ($library:ident, $curve:ident, $name:ident, $digest:ident) => {
        Ecdsa {
            curve: alg_id::$curve,
            name: alg_id::$name,
            digest: &digest::$digest,
            verify: |key, digest, signature| {
                let signature = $library::ecdsa::Signature::from_der(signature)?;
                $library::ecdsa::VerifyingKey::from_sec1_bytes(key)?.verify_prehash(digest, &signature)
            },
        }
    };
}

static P256_SHA512: Ecdsa = ecdsa!(p256, ECDSA_P256, ECDSA_SHA512, SHA512);
static P384_SHA512: Ecdsa = ecdsa!(p384, ECDSA_P384, ECDSA_SHA512, SHA512);
static P521_SHA256: Ecdsa = ecdsa!(p521, ECDSA_P521, ECDSA_SHA256, SHA256);
static P521_SHA384: Ecdsa = ecdsa!(p521, ECDSA_P521, ECDSA_SHA384, SHA384);
static P521_SHA512: Ecdsa = ecdsa!(p521, ECDSA_P521, ECDSA_SHA512, SHA512);

impl SignatureVerificationAlgorithm for Ecdsa {
    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.curve
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.name
    }

    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        (self.verify)(key, digest::digest(self.digest, message).as_ref(), signature).map_err(|_| InvalidSignature)
    }
}
