//! An application that uses rustls itself, which `scripts/package` builds outside the checkout. Its argument is the
//! provider that it has chosen by a feature of rustls.

use rustls::{ClientConfig, crypto::CryptoProvider};

// The call that depends on the default provider is what is checked, and later releases of rustls deprecate it.
#[allow(deprecated)]
fn main() -> Result<(), evenkeel::Error> {
    evenkeel::Client::builder().url("postgres://db.test/app?sslmode=require").build()?;
    assert!(CryptoProvider::get_default().is_none(), "Evenkeel has installed a provider");

    let random = format!("{:?}", ClientConfig::builder().crypto_provider().secure_random).to_lowercase();
    let chosen = std::env::args().nth(1).expect("a provider's name");
    assert_eq!(random, chosen.replace('_', ""));
    Ok(())
}
