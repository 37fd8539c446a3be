//! No string makes the parser panic or show a password.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{parse, parse_with};

const SECRET: &str = "zq9zq";

fn shown(text: &str) -> String {
    match parse_with(text, &[]) {
        Ok(target) => format!("{target} {target:?} {:?}", target.manager()),
        Err(error) => format!("{error} {error:?}"),
    }
}

/// Pieces of the secret between characters that should have been escaped.
fn unescaped_password() -> impl Strategy<Value = String> {
    r"(zq9zq|[0-9]|[/?@:&=#%,'\\ \[\]]){1,7}"
}

#[test]
fn a_password_in_the_wrong_place_is_not_shown() {
    for text in [
        "user= password=SECRET",
        "host=db;password=SECRET",
        "service= password=SECRET",
        "host=u:SECRET@db hostaddr=::1",
        "oauth_client_secret=a SECRET=b",
        "Host=db;Password=SECRET",
        "dbname=postgres://u:SECRET@db",
        "host=u:SECRET@db",
        "u:SECRET@db/app?sslmode=require",
        "mysql://u:SECRET@db",
        "postgres:/u:SECRET@db?a=b",
        "postgres://u:SECRET",
        "postgres://u:SECRET/app",
        "postgres://db/app&password=SECRET",
        "host=db sslcert=a sslkey='-----BEGIN PRIVATE KEY-----SECRET'",
    ] {
        let shown = shown(&text.replace("SECRET", SECRET));
        assert!(!shown.contains(SECRET), "{text}: {shown}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_input_panics(
        text in r"(postgres://)?(host|port|user|sslmode|%[0-9a-f]{2}|[/?@:&=,'\\ \[\]]|\PC){0,16}"
    ) {
        shown(&text);
    }

    #[test]
    fn an_unescaped_password_is_never_shown(password in unescaped_password()) {
        for text in [
            format!("postgres://me:{password}@db:5432/app?sslmode=disable"),
            format!("postgres://me:{password}@db"),
            format!("postgres://db/app?password={password}&sslmode=disable"),
            format!("host=db password={password} sslmode=disable"),
            format!("host=db password='{password}'"),
        ] {
            let shown = shown(&text);
            prop_assert!(!shown.contains(SECRET), "{text}: {shown}");
        }
    }

    #[test]
    fn an_escaped_password_survives(password in r"[^\x00]{1,12}|[ -~]{1,12}") {
        let encoded = utf8_percent_encode(&password, NON_ALPHANUMERIC);
        let quoted = password.replace('\\', r"\\").replace('\'', r"\'");
        for text in [format!("postgres://me:{encoded}@db"), format!("host=db password='{quoted}'")] {
            let target = parse(&text);
            prop_assert_eq!(target.0.session.get_password(), Some(password.as_bytes()));
        }
    }
}
