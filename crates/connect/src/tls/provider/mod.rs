//! The cryptography under rustls, from *ring*, with the curves and digests that it lacks from RustCrypto.
//!
//! rustls has such a provider behind its feature `ring`, but Cargo's features are shared by the whole program, and
//! rustls picks the program's default provider by them. With `ring` beside `aws_lc_rs`, the application's own
//! `ClientConfig::builder()` panics. So no such feature is on here, and this provider is never installed.

mod digests;
mod exchange;
mod records;
mod signing;
mod verifying;

use std::sync::{Arc, LazyLock};

use ring::aead;
use ring::rand::{SecureRandom as _, SystemRandom};
use rustls::crypto::tls12::PrfUsingHmac;
use rustls::crypto::tls13::HkdfUsingHmac;
use rustls::crypto::{CipherSuiteCommon, CryptoProvider, GetRandomFailed, KeyExchangeAlgorithm, SecureRandom};
use rustls::{CipherSuite, SignatureScheme, SupportedCipherSuite, Tls12CipherSuite, Tls13CipherSuite};

use self::digests::{SHA256, SHA384};
use self::records::Cipher;
pub(super) use self::verifying::ALGORITHMS;

pub(super) static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    let suites = TLS13_SUITES.iter().map(SupportedCipherSuite::Tls13);
    Arc::new(CryptoProvider {
        cipher_suites: suites.chain(TLS12_SUITES.iter().map(SupportedCipherSuite::Tls12)).collect(),
        kx_groups: exchange::GROUPS.to_vec(),
        signature_verification_algorithms: ALGORITHMS,
        secure_random: &Random,
        key_provider: &signing::KeyLoader,
    })
});

/// The number of records that one key may protect (RFC 8446, section 5.5).
const GCM_RECORDS: u64 = 1 << 24;

static AES_128: Cipher = Cipher { algorithm: &aead::AES_128_GCM, sent_nonce_len: 8, max_records: GCM_RECORDS };
static AES_256: Cipher = Cipher { algorithm: &aead::AES_256_GCM, sent_nonce_len: 8, max_records: GCM_RECORDS };
static CHACHA20: Cipher = Cipher { algorithm: &aead::CHACHA20_POLY1305, sent_nonce_len: 0, max_records: u64::MAX };

/// TLS 1.2 files Ed25519 under ECDSA.
const ECDSA: &[SignatureScheme] = &[
    SignatureScheme::ECDSA_NISTP256_SHA256,
    SignatureScheme::ECDSA_NISTP384_SHA384,
    SignatureScheme::ECDSA_NISTP521_SHA512,
    SignatureScheme::ED25519,
];
const RSA: &[SignatureScheme] = &[
    SignatureScheme::RSA_PSS_SHA256,
    SignatureScheme::RSA_PSS_SHA384,
    SignatureScheme::RSA_PSS_SHA512,
    SignatureScheme::RSA_PKCS1_SHA256,
    SignatureScheme::RSA_PKCS1_SHA384,
    SignatureScheme::RSA_PKCS1_SHA512,
];

macro_rules! suite {
    ($name:ident, $cipher:ident, $digest:ident) => {
        Tls13CipherSuite {
            common: suite!(@common $name, $cipher, $digest),
            hkdf_provider: &HkdfUsingHmac(&$digest),
            aead_alg: &$cipher,
            quic: None,
        }
    };
    ($name:ident, $cipher:ident, $digest:ident, $schemes:ident) => {
        Tls12CipherSuite {
            common: suite!(@common $name, $cipher, $digest),
            prf_provider: &PrfUsingHmac(&$digest),
            kx: KeyExchangeAlgorithm::ECDHE,
            sign: $schemes,
            aead_alg: &$cipher,
        }
    };
    (@common $name:ident, $cipher:ident, $digest:ident) => {
        CipherSuiteCommon {
            suite: CipherSuite::$name,
            hash_provider: &$digest,
            confidentiality_limit: $cipher.max_records,
        }
    };
}

static TLS13_SUITES: [Tls13CipherSuite; 3] = [
    suite!(TLS13_AES_256_GCM_SHA384, AES_256, SHA384),
    suite!(TLS13_AES_128_GCM_SHA256, AES_128, SHA256),
    suite!(TLS13_CHACHA20_POLY1305_SHA256, CHACHA20, SHA256),
];

static TLS12_SUITES: [Tls12CipherSuite; 6] = [
    suite!(TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, AES_256, SHA384, ECDSA),
    suite!(TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, AES_128, SHA256, ECDSA),
    suite!(TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, CHACHA20, SHA256, ECDSA),
    suite!(TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, AES_256, SHA384, RSA),
    suite!(TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, AES_128, SHA256, RSA),
    suite!(TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, CHACHA20, SHA256, RSA),
];

#[derive(Debug)]
struct Random;

impl SecureRandom for Random {
    fn fill(&self, bytes: &mut [u8]) -> Result<(), GetRandomFailed> {
        SystemRandom::new().fill(bytes).map_err(|_| GetRandomFailed)
    }
}
