//! What `derive(Job)` and `#[handler]` accept. Their refusals are in `ui.rs`.
#![forbid(unsafe_code)]

use std::{sync::Arc, time::Duration};

use evenkeel::{Context, GroupKey, Handler, IntoHandler, Job, Kind, Outcome, Shared, async_trait, handler};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "ping")]
struct Ping;

#[test]
fn a_kind_alone_keeps_the_defaults() {
    assert_eq!(Ping::KIND, Kind::new("ping"));
    assert_eq!(Ping.group(), None);
}

#[test]
fn every_setting_reaches_the_kind() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "export", queue = "exports", aliases = ["report", "dump"])]
    #[job(max_attempts = 1_000_000, timeout = "1H 30m 500ms", priority = -32768, keep_running)]
    struct Export;

    let kind = Export::KIND;
    assert_eq!((kind.name(), kind.queue()), ("export", "exports"));
    assert_eq!(kind.aliases(), ["report", "dump"]);
    assert_eq!(kind.max_attempts(), 1_000_000);
    assert_eq!(kind.timeout(), Some(Duration::from_millis(5_400_500)));
    assert_eq!(kind.priority(), i16::MIN);
    assert!(kind.keeps_running());
}

#[test]
fn an_enum_is_one_kind() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "notify", timeout = "none")]
    enum Notify {
        Everyone,
        User { id: u64 },
    }

    assert_eq!(Notify::KIND, Kind::new("notify").with_timeout(None));
    assert_eq!(Notify::User { id: 7 }.group(), None);
}

#[test]
fn a_named_field_gives_the_group_and_stays_in_the_payload() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "export")]
    struct Export {
        report: u64,
        #[job(group)]
        r#type: Option<i32>,
    }

    let grouped = Export { report: 7, r#type: Some(-4) };
    assert_eq!(grouped.group().as_deref(), Some("-4"));
    assert_eq!(serde_json::to_string(&grouped).unwrap(), r#"{"report":7,"type":-4}"#);
    assert_eq!(Export { report: 7, r#type: None }.group(), None);
}

#[test]
fn a_tuple_field_of_your_own_type_gives_the_group() {
    #[derive(Serialize, Deserialize)]
    struct Account(u64);

    impl GroupKey for Account {
        fn group_key(&self) -> Option<String> {
            Some(format!("account-{}", self.0))
        }
    }

    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "bill")]
    struct Bill(u32, #[job(group)] Account);

    assert_eq!(Bill(1, Account(2)).group().as_deref(), Some("account-2"));
}

#[test]
fn both_macros_work_inside_macro_rules() {
    macro_rules! declare {
        ($job:ident, $kind:literal, $priority:expr, $aliases:expr, $argument:ty) => {
            #[derive(Serialize, Deserialize, Job)]
            #[job(kind = $kind, priority = $priority, aliases = $aliases)]
            struct $job;

            #[handler]
            async fn run(_: $job, _: $argument) {}
        };
    }
    declare!(Tidy, "tidy", -3, ["sweep"], Context);

    assert_eq!(Tidy::KIND, Kind::new("tidy").with_priority(-3).with_aliases(&["sweep"]));
}

#[tokio::test]
async fn a_handler_stays_callable() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "add")]
    struct Add(u32);

    #[handler]
    async fn add(Add(amount): Add, Shared(base): Shared<u32>) -> anyhow::Result<u32> {
        Ok(*base + amount)
    }

    assert_eq!(add(Add(2), Shared::new(40)).await.unwrap(), 42);
}

/// Named like the locals of the generated code, which must not hide them.
mod signatures {
    use super::*;

    #[handler]
    pub(super) async fn job(_: Ping) {}

    #[handler]
    pub(super) async fn context(_: Ping, _: Shared<u8>, _: Context, _: Shared<u16>) -> Outcome {
        Outcome::success()
    }

    #[handler]
    pub(super) async fn inputs(_: Ping) -> Result<impl Serialize, String> {
        Ok([1, 2, 3])
    }

    #[handler]
    pub(super) async fn argument_0(
        _: Ping,
        #[cfg(not(test))] _: Missing,
        #[cfg(test)] _: Context,
    ) -> std::io::Result<Outcome> {
        Ok(Outcome::snooze(Duration::from_secs(1)))
    }
}

fn accept<Marker>(_: impl IntoHandler<Marker>) {}

#[test]
fn functions_and_closures_are_handlers() {
    accept(signatures::job);
    accept(signatures::context);
    accept(signatures::inputs);
    accept(signatures::argument_0);

    let captured = Arc::new(7);
    accept(move |_: Ping, _: Context| {
        let captured = Arc::clone(&captured);
        async move { anyhow::Ok(*captured) }
    });
    accept(async |_: Ping| Outcome::give_up("no such report"));
    accept(|_: Ping| async { panic!("never returns") });

    type S = Shared<u8>;
    accept(|_: Ping, _: S, _: S, _: S, _: S, _: S, _: S, _: S, _: Context| async {});
}

#[test]
fn your_own_type_is_a_handler_also_when_boxed() {
    struct Pong;

    #[async_trait]
    impl Handler for Pong {
        fn kind(&self) -> Kind {
            Ping::KIND
        }

        async fn handle(&self, _: Context) -> Outcome {
            Outcome::success()
        }
    }

    accept(Pong);
    accept(Box::new(Pong) as Box<dyn Handler>);
}

mod without_the_prelude {
    #![no_implicit_prelude]

    #[derive(::serde::Serialize, ::serde::Deserialize, ::evenkeel::Job)]
    #[job(kind = "derived", timeout = "1s", handler = self::derived)]
    struct Derived(#[job(group)] u8);

    async fn derived(_: Derived) {}

    #[::evenkeel::handler]
    async fn annotated(_: super::Ping, _: ::evenkeel::Context) {}
}

#[test]
fn a_unique_key_comes_from_a_field_or_the_type_and_its_rule_reaches_the_kind() {
    use evenkeel::Unique;

    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "sync")]
    struct Waiting(#[job(group, unique_key)] Option<u8>);

    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "sync", unique_key = "all", unique_until = "finished")]
    struct Unfinished;

    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "sync", unique_for = "1h")]
    struct Hourly(#[job(unique_key)] String);

    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "sync", max_wait = "1m", debounce = "5s")]
    struct Debounced(#[job(unique_key)] String);

    let seconds = Duration::from_secs;
    assert_eq!((Waiting(Some(7)).unique_key().as_deref(), Waiting(None).unique_key()), (Some("7"), None));
    assert_eq!(Unfinished.unique_key().as_deref(), Some("all"));
    assert_eq!(Waiting::KIND.unique(), Unique::until_started());
    assert_eq!(Unfinished::KIND.unique(), Unique::until_finished());
    assert_eq!(Hourly::KIND.unique(), Unique::for_period(seconds(3600)));
    assert_eq!(Debounced::KIND.unique(), Unique::debounce(seconds(5), seconds(60)));
}

#[test]
fn the_settings_about_a_jobs_end_reach_the_kind() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "charge", at_most_once, max_attempts = 1, on_dead = self::Ping, deadline = "10m")]
    struct Charge;

    assert!(Charge::KIND.is_at_most_once());
    assert_eq!(Charge::KIND.on_dead(), Some(&Ping::KIND));
    assert_eq!(Charge::KIND.deadline(), Some(Duration::from_secs(600)));
}

#[test]
fn a_uuid_is_a_key_in_lower_case_with_hyphens() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "sync")]
    struct Resync(
        #[job(group)]
        #[serde(skip)]
        uuid::Uuid,
    );

    assert_eq!(Resync(uuid::Uuid::from_u128(0xAB)).group().unwrap(), "00000000-0000-0000-0000-0000000000ab");
}

#[test]
fn uses_take_keys_and_costs_from_fields_methods_and_numbers() {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "read_page", uses(resource = "tenant", key = tenant), uses(resource = "gpu", cost = 2))]
    #[job(uses(resource = "tokens", key = provider, cost = tokens))]
    #[job(uses(cost = tokens, resource = "tokens", key = r#type,))]
    struct ReadPage {
        tenant: Option<u64>,
        r#type: String,
        words: usize,
    }

    impl ReadPage {
        fn provider(&self) -> &str {
            "acme-ai"
        }

        fn tokens(&self) -> usize {
            self.words * 2
        }
    }

    assert_eq!(ReadPage::KIND.resources(), ["gpu", "tenant", "tokens"]);
    let uses = ReadPage { tenant: None, r#type: "pdf".into(), words: 450 }.uses();
    let uses: Vec<_> = uses.iter().map(|used| (used.resource(), used.key(), used.cost())).collect();
    assert_eq!(uses, [("tenant", "*", 1), ("gpu", "*", 2), ("tokens", "acme-ai", 900), ("tokens", "pdf", 900)]);
    assert!(Ping.uses().is_empty());
}
